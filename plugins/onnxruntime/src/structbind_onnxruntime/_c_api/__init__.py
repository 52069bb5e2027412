"""The runtime's C interface: its declarations, the way to its table, and its tensors."""
