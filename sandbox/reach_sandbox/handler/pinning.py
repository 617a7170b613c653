"""Keep one copy of each class that travelled by value.

A handler may import one of the application's modules as it runs. That module is then executed in
the sandbox, and would define a second Colour whose RED is not the handler's. So the classes that
travelled are set in it beforehand, and its own assignments to them are dropped.
"""

import sys
from collections import UserDict
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

type Pins = dict[str, dict[str, Any]]  # by module, then by name


def pin(pins: Pins) -> None:
    for name in pins.keys() & sys.modules.keys():  # __main__, for one
        vars(sys.modules[name]).update(pins[name])
    if pins:
        sys.meta_path.insert(0, _Finder(pins))


class _Finder:
    def __init__(self, pins: Pins) -> None:
        self._pins = pins

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._pins else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
            spec.loader_state = self._pins[name]
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        namespace, pinned = vars(module), module.__spec__.loader_state
        namespace.update(pinned)
        exec(self.get_code(module.__name__) or "", namespace, _Assignments(namespace, pinned))


class _Assignments(UserDict[str, Any]):
    def __init__(self, namespace: dict[str, Any], pinned: dict[str, Any]) -> None:
        self.data = namespace
        self._pinned = pinned

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._pinned:
            self.data[name] = value
