"""`structbind generate`: C headers in, an installable plugin out. `pipeline` lists the passes."""
