"""Send a callable from the application's own code by value, with the globals that it uses.

Its module is never run again in the sandbox. A parcel is two or more pickles that share one memo:
the first holds the contents; each later one fills the application's modules with just those
attributes that the travelling code names.
"""

import functools
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from reach_sandbox.confinement.paths import is_library
from reach_sandbox.handler.unpacking import cached

_registering = threading.RLock()  # cloudpickle's list of by-value modules is process-wide
_LruCache = type(functools.cache(int))
_COMPILED = ("__pydantic_validator__", "__pydantic_serializer__")
_RUNTIME = {"reach_sandbox", "reach_policies", "reach_connectors", "reach_runtime"}


class Parcel(NamedTuple):
    data: bytes
    carried: list[str]  # the globals that travel, as module.name


class CannotTravel(Exception):
    pass


def pack(contents: object) -> Parcel:
    stream = io.BytesIO()
    with _by_value() as own:
        pickler = _Pickler(stream, own)
        try:
            pickler.dump(contents)
            while attributes := pickler.attributes_still_needed():
                pickler.dump(attributes)
            pickler.dump([])
        except Exception as error:
            raise CannotTravel(_explain(error)) from error
    return Parcel(stream.getvalue(), sorted(pickler.carried))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, own: set[str]) -> None:
        super().__init__(stream)
        self.carried: set[str] = set()
        self._own = own | {"__main__"}
        self._named: set[str] = set()
        self._deferred: list[tuple[object, dict[str, Any]]] = []
        self._unsent: dict[ModuleType, set[str]] = {}

    def reducer_override(self, obj: Any) -> Any:
        if obj is os.environ:
            return getattr, (os, "environ")  # the worker's, not a copy of the application's
        if isinstance(obj, ModuleType) and obj.__name__ in self._own:
            self._unsent[obj] = set(vars(obj)) - {"__builtins__", "__spec__", "__loader__"}
            return ModuleType, (obj.__name__,)
        if isinstance(obj, _LruCache) and obj.__module__ in self._own:
            return cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, functools.cached_property):
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        if isinstance(obj, FunctionType) and obj.__globals__.get("__name__") in self._own:
            names = set(_names(obj.__code__))
            self._named |= names
            self._note(obj.__globals__, names & obj.__globals__.keys())
            return super().reducer_override(_with_readable_hints(obj))
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            self._thin_out(obj, reduced[2][0])
        return reduced

    def attributes_still_needed(self) -> list[tuple[object, dict[str, Any]]]:
        needed, self._deferred = self._deferred, []
        for module, unsent in self._unsent.items():
            if names := unsent & self._named:
                unsent -= names
                self._note(vars(module), names)
                needed.append((module, {name: vars(module)[name] for name in names}))
        return needed

    def _thin_out(self, cls: type, attributes: dict[str, Any]) -> None:
        attributes.pop("__msgspec_cache__", None)
        if "__pydantic_parent_namespace__" in attributes:  # every local where it was defined
            attributes["__pydantic_parent_namespace__"] = None
        # These are rebuilt from a schema that refers to the class, so they must wait for it.
        if later := {name: attributes.pop(name) for name in _COMPILED if name in attributes}:
            self._deferred.append((cls, later))

    def _note(self, namespace: dict[str, Any], names: set[str]) -> None:
        self.carried.update(
            f"{namespace['__name__']}.{name}"
            for name in names
            if not isinstance(namespace[name], ModuleType)
        )


@contextmanager
def _by_value() -> Iterator[set[str]]:
    with _registering:
        own = {
            name: module
            for name, module in sys.modules.copy().items()
            if isinstance(module, ModuleType) and _is_own(name, vars(module))
        }
        added = [own[name] for name in own.keys() - cloudpickle.list_registry_pickle_by_value()]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield set(own)
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


def _is_own(name: str, namespace: dict[str, Any]) -> bool:
    top = name.partition(".")[0]
    if namespace.get("__name__") != name or top in _RUNTIME:
        return False
    if file := namespace.get("__file__"):
        return bool(file.endswith(".py")) and not is_library(file)
    folders = getattr(namespace.get("__spec__"), "submodule_search_locations", None)
    return bool(folders) and not any(map(is_library, folders or ()))  # a namespace package


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _with_readable_hints(function: FunctionType) -> FunctionType:
    """cloudpickle evaluates hints, which fails on a name imported for type checkers alone."""
    try:
        function.__annotations__  # noqa: B018
    except NameError:
        copy = FunctionType(
            function.__code__,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
            function.__kwdefaults__,
        )
        copy.__dict__.update(function.__dict__)
        return copy
    return function


def _explain(error: Exception) -> str:
    # pickle notes each step on the way down, such as "when serializing dict item 'client'".
    prefix = "when serializing dict item "
    keys = [
        note.removeprefix(prefix).strip("'")
        for note in reversed(getattr(error, "__notes__", []))
        if note.startswith(prefix + "'")
    ]
    names = [key for key in keys if not key.startswith("__")]
    culprit = " > ".join(names[:4]) if names else "a value that it holds"
    return (
        f"The handler uses {culprit}, which cannot be copied to a worker ({error}). Build it in"
        ' the worker with setup={"name": function}, or register the handler by a string such as'
        ' "file.py:func".'
    )
