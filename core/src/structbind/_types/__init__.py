"""The public classes: structs, arrays, pointers and the aliases of numbers."""
