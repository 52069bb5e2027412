"""The `structbind` command."""

from structbind._tools.cli.running import main

__all__ = ["main"]
