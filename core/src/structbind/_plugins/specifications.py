"""The hooks that a plugin may have."""

from collections.abc import Mapping
from pathlib import Path

import pluggy

from structbind._plugins.headers import Headers
from structbind._plugins.marker import PROJECT

hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def structbind_types() -> Mapping[str, object] | None:
    """The plugin's types by their C names. This is the only required hook."""


@hookspec(firstresult=True)
def structbind_probe() -> Mapping[str, object] | None:
    """What the real library reports here: `available`, `reason`, and anything JSON holds."""


@hookspec(firstresult=True)
def structbind_headers() -> Headers | None:
    """The headers to check the types against."""


@hookspec(firstresult=True)
def structbind_notes(path: Path) -> Mapping[str, object] | None:
    """The generator's notes from a file such as `vk.xml`. None for a file of another kind."""
