"""The exception family. Each member also derives from the nearest built-in."""


class Error(Exception):
    """The base of every exception that structbind defines."""


class ClosedError(Error, ValueError):
    """Memory was used after it, or its owner, was closed."""


class NullPointerError(Error, ValueError):
    """A NULL pointer was read, written or called."""


class LayoutError(Error, TypeError):
    """A declaration is impossible, or a type has no layout."""


class UnknownTypeError(Error, KeyError, AttributeError):
    """No plugin registers the name. It serves both `registry[name]` and `Sizeof.name`."""

    def __str__(self) -> str:
        # KeyError would print the message's repr.
        return Exception.__str__(self)


class AmbiguousTypeError(Error, LookupError):
    """Several plugins register the name with different layouts; qualify it as `plugin:name`."""


class LibraryNotFoundError(Error, OSError):
    """A shared library could not be opened. The message lists what was tried."""


class SymbolNotFoundError(Error, AttributeError):
    """A shared library has no such symbol."""


class CallError(Error, RuntimeError):
    """A C function has failed, as its `sb.Fails` says.

    `function` is its name, `status` what it gave (an address, for a pointer), and `message` the
    library's own text, if it has one.
    """

    function: str = ""
    status: int = 0
    message: str | None = None

    @classmethod
    def for_status(cls, status: int, /) -> type["CallError"]:
        """The class that is raised. Override this to give some statuses a class of their own."""
        return cls


class PluginError(Error, RuntimeError):
    """A plugin is unknown, broken or in conflict with another."""
