"""Open a parcel. Only the application's own bytes are unpickled, and only under confinement."""

import functools
import io
import pickle
from collections.abc import Callable
from typing import Any


def unpack(data: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    contents = unpickler.load()
    while attributes := unpickler.load():
        for module, values in attributes:
            vars(module).update(values)
    return contents


def cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Rebuild an lru_cache helper, which pickle would otherwise look up by name."""
    return functools.lru_cache(**options)(function)
