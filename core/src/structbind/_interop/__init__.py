"""Sharing memory with numpy, ctypes, cffi and the buffer protocol."""
