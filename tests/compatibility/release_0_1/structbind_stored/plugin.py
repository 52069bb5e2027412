"""The hooks that structbind calls."""

from pathlib import Path
from typing import Annotated

import structbind as sb

# isort: split
import structbind_stored as c

INCLUDE = Path(__file__).with_name("include")


@sb.hookimpl
def structbind_types() -> dict[str, object]:
    return {
        "stored_color": Annotated[c.stored_color, sb.CEnum()],
        "stored_device": c.stored_device,
        "stored_ratio": c.stored_ratio,
        "stored_compare": c.stored_compare,
        "stored_node": c.stored_node,
        "stored_leaf": c.stored_leaf,
    }


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(INCLUDE / "stored.h", spellings={"stored_leaf": "struct stored_leaf"})


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    return {"available": True, "library": c._library.path}
