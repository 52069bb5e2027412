"""A result of -1, as the OSError for errno."""

from structbind import check_errno as errno

__all__ = ["errno"]
