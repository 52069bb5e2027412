"""The messages that guards.c returns, as exceptions."""


class Error(Exception):
    """libpng could not read the picture."""


def message(text: str | None, *arguments: object) -> None:
    if text is not None:
        raise Error(text)
