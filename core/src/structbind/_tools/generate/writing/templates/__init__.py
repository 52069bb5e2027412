"""Files that go into generated projects. They use only the public API of structbind."""
