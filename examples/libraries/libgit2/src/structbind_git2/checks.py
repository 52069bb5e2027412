"""libgit2's negative results, as exceptions."""

import structbind_git2 as git


class Error(Exception):
    """libgit2 refused a call."""


def last_error(result: object, *arguments: object) -> None:
    if isinstance(result, int) and result < 0:
        error = git.git_error_last()
        raise Error(error[0].message.read_text() if error else f"error {result}")
