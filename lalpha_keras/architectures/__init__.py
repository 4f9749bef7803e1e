"""Pairs of networks with their protocols. Importing this does not load Keras.

Every module here that has `ENTRIES` adds them to the catalog.
"""

import importlib
import pkgutil

from lalpha_keras import parts
from lalpha_keras.architectures.architecture import Architecture, own

_MODULES = (importlib.import_module(f"{__name__}.{x.name}") for x in pkgutil.iter_modules(__path__))
ARCHITECTURES = parts.Catalog[Architecture](
    "architecture",
    {name: x for module in _MODULES for name, x in getattr(module, "ENTRIES", {}).items()},
    own,
)
