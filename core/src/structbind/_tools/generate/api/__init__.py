"""The module `api`: which functions are settled, their names, and their forms."""
