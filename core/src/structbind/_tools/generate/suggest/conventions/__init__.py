"""One module for each kind of convention. None knows a library by name."""
