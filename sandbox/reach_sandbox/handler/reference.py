"""Handlers named by a string: "pkg.mod:func" or "file.py:func"."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import reduce
from importlib.machinery import PathFinder
from typing import Any


def anchored(reference: str, folder: str) -> str:
    """Check a reference's form, and make its file path absolute. Imports nothing."""
    source, _, name = reference.rpartition(":")
    if not (_is_dotted(name) and (source.endswith(".py") or _is_dotted(source))):
        raise ValueError(f'{reference!r} is neither "pkg.mod:func" nor "file.py:func"')
    if not source.endswith(".py"):
        return reference
    return f"{os.path.abspath(os.path.join(folder, os.path.expanduser(source)))}:{name}"


def file_of(reference: str) -> str | None:
    source = reference.rpartition(":")[0]
    return source if source.endswith(".py") else None


def code_folders(reference: str, import_path: list[str]) -> list[str]:
    """The folders whose code the reference may import. Imports nothing."""
    if file := file_of(reference):
        return [_top_package(file) or os.path.dirname(file)]
    top = reference.partition(":")[0].partition(".")[0]
    return [root for root in import_path if PathFinder.find_spec(top, [root])]


def resolve(reference: str) -> Callable[..., Any]:
    """Import what a reference names. Only ever called under confinement."""
    source, _, name = reference.rpartition(":")
    module = _import_file(source) if file_of(reference) else importlib.import_module(source)
    function: object = reduce(getattr, name.split("."), module)
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, not a function")
    return function


def _import_file(file: str) -> object:
    if not os.path.isfile(file):
        raise ImportError(f"there is no file {file}")
    # After the standard library, so that a handler in calendar.py does not replace it.
    place = sys.path.index(os.path.dirname(os.__file__)) + 1
    sys.path.insert(place, os.path.dirname(file))
    if package := _top_package(file):
        top = _execute(os.path.join(package, "__init__.py"), os.path.basename(package))
        inner = os.path.relpath(file, package).removesuffix(".py").split(os.sep)
        return importlib.import_module(".".join([top, *inner]).removesuffix(".__init__"))
    return sys.modules[_execute(file, os.path.basename(file).removesuffix(".py"))]


def _execute(file: str, name: str) -> str:
    """Run a file once as a module, under a name that hides no other. Returns that name."""
    while name in sys.stdlib_module_names or name in sys.modules:
        if getattr(sys.modules.get(name), "__file__", None) == file:
            return name
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader  # always so for a .py path
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return name


def _top_package(file: str) -> str | None:
    package, folder = None, os.path.dirname(file)
    while folder != package and os.path.isfile(os.path.join(folder, "__init__.py")):
        package, folder = folder, os.path.dirname(folder)
    return package


def _is_dotted(name: str) -> bool:
    return all(part.isidentifier() for part in name.split("."))
