"""Annotations become layouts."""
