"""liburing returns the negative of an errno."""

import os


def explain(status: int, *arguments: object) -> str:
    return os.strerror(-status)
