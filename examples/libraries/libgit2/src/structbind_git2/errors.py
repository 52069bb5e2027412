"""libgit2 keeps the text of its last error for each thread."""

import structbind_git2 as c


def last(status: int, *arguments: object) -> str:
    error = c.git_error_last()
    return error[0].message.read_text() if error else "no message"
