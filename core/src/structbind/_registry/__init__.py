"""Types by name. Knows nothing of how plugins are found or called."""

from structbind._registry.catalog import Catalog
from structbind._registry.entry import TypeInfo

__all__ = ["Catalog", "TypeInfo"]
