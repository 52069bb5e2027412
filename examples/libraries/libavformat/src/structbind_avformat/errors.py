"""FFmpeg writes the text of an error into a buffer."""

from structbind_avformat import api


def explain(status: int, *arguments: object) -> str:
    _, text = api.strerror(status, api.ERROR_MAX_STRING_SIZE)
    return text
