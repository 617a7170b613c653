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
        for owner, values in attributes:
            for name, value in values.items():
                setattr(owner, name, value)
    return contents


def cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Rebuild an lru_cache helper, which pickle would otherwise look up by name."""
    return functools.lru_cache(**options)(function)
