"""`structbind suggest`: draft notes from what a library's names, types and comments say."""
