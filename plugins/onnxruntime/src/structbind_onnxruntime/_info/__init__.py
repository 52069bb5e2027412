"""Kernel infos: who owns one, and what can be read from it."""
