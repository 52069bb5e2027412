"""FFmpeg's negative results, as exceptions."""

import structbind as sb
import structbind_avformat as av


class Error(Exception):
    """FFmpeg refused a call."""


def error_code(result: int, *arguments: object) -> None:
    if result < 0:
        message = sb.Pointer[sb.c_char](av.AV_ERROR_MAX_STRING_SIZE)
        av.av_strerror(result, message, len(message))
        raise Error(message.read_text())
