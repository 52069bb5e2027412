"""Scalars, structs, arrays and pointers. Annotations become layouts here."""
