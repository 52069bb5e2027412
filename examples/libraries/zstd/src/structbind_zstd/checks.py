"""Zstandard returns an error as a very large size. This makes it an exception."""

import structbind_zstd as zstd


class Error(Exception):
    """Zstandard refused a call."""


def error_code(result: int, *arguments: object) -> None:
    if zstd.ZSTD_isError(result):
        raise Error(zstd.ZSTD_getErrorName(result))
