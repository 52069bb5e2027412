"""A layout becomes a codec: how one C type is read and written on this machine."""
