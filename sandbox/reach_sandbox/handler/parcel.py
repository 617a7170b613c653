"""Send a callable from the application's own code by value, with the globals that it uses.

Its module is not run again to load it. A parcel is a series of pickles that share one memo: the
contents; lists of attributes to set, until an empty one; and the classes that travelled. One of the
application's modules is sent empty, then given just the attributes that the travelling code names.
"""

import dis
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
from reach_sandbox.handler import reducers
from reach_sandbox.handler.pinning import Pins

_RUNTIME = {"reach_sandbox", "reach_policies", "reach_connectors", "reach_runtime"}
_registering = threading.RLock()  # cloudpickle's list of by-value modules is process-wide
os.register_at_fork(
    before=_registering.acquire,
    after_in_parent=_registering.release,
    after_in_child=_registering._at_fork_reinit,  # type: ignore[attr-defined]
)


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
            pickler.dump(pickler.classes)
        except Exception as error:
            raise CannotTravel(_explain(error)) from error
    return Parcel(stream.getvalue(), sorted(pickler.carried))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, own: dict[str, ModuleType]) -> None:
        super().__init__(stream)
        self.carried: set[str] = set()
        self.classes: Pins = {}
        self._own = own | {"__main__": sys.modules["__main__"]}
        self._namespaces = {id(vars(module)): name for name, module in self._own.items()}
        self._named: set[str] = set()
        self._deferred: reducers.Attributes = []
        self._unsent: dict[ModuleType, set[str]] = {}

    def persistent_id(self, obj: Any) -> None:
        """Sees every object, and so can stop a module's secrets from travelling unasked."""
        if id(obj) in self._namespaces:
            raise TypeError(f"it holds every global of {self._namespaces[id(obj)]}")

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type):
            return self._reduce_class(obj)
        if special := reducers.special_reduction(obj, self._own):
            return special
        if isinstance(obj, ModuleType) and obj.__name__ in self._own:
            self._unsent[obj] = set(vars(obj)) - {"__builtins__", "__spec__", "__loader__"}
            return ModuleType, (obj.__name__,)
        if isinstance(obj, FunctionType) and obj.__globals__.get("__name__") in self._own:
            for code in _with_inner_code(obj.__code__):
                self._named.update(code.co_names)
                used = {op.argval for op in dis.get_instructions(code) if "GLOBAL" in op.opname}
                self._note(obj.__globals__, used & obj.__globals__.keys())
            obj = reducers.with_readable_hints(obj)
        return super().reducer_override(obj)

    def attributes_still_needed(self) -> reducers.Attributes:
        needed, self._deferred = self._deferred, []
        for module, unsent in self._unsent.items():
            if names := unsent & self._named:
                unsent -= names
                self._note(vars(module), names)
                needed.append((module, {name: vars(module)[name] for name in names}))
        return needed

    def _reduce_class(self, cls: type) -> Any:
        if module := self._own.get(cls.__module__):
            reducers.complete_class(cls)
            if vars(module).get(cls.__name__) is cls:
                self.classes.setdefault(cls.__module__, {})[cls.__name__] = cls
        if special := reducers.special_reduction(cls, self._own):
            return special
        reduced = super().reducer_override(cls)
        if isinstance(reduced, tuple) and len(reduced) > 2:
            self._deferred += reducers.thin_out(cls, reduced[2][0])
        return reduced

    def _note(self, namespace: dict[str, Any], names: set[str]) -> None:
        self.carried.update(
            f"{namespace['__name__']}.{name}"
            for name in names
            if not isinstance(namespace[name], ModuleType)
        )


@contextmanager
def _by_value() -> Iterator[dict[str, ModuleType]]:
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
            yield own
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


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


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
