"""Open a parcel. Only the application's own bytes are unpickled, and only under confinement."""

import functools
import io
import pickle
from collections.abc import Callable
from typing import Any, TypeAliasType

import msgspec

from reach_sandbox.handler.pinning import pin


def unpack(data: bytes) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(data))
    contents = unpickler.load()
    while attributes := unpickler.load():
        for owner, values in attributes:
            set_all(owner, values)
    pin(unpickler.load())
    return contents


def set_all(owner: object, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(owner, name, value)


def cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def add_cases(dispatcher: Any, cases: dict[type, Callable[..., Any]]) -> None:
    for kind, function in cases.items():
        dispatcher.register(kind, function)


def alias(name: str, value: Any, parameters: Any) -> Any:
    return TypeAliasType(name, value, type_params=parameters)


def struct(name: str, fields: list[tuple[Any, ...]], options: dict[str, Any]) -> type:
    specs = [
        (field, hint, msgspec.field(default=default, default_factory=factory, name=key))  # type: ignore[call-overload]
        for field, hint, default, factory, key in fields
    ]
    return msgspec.defstruct(name, specs, **options)
