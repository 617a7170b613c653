"""Import from folders that may not be listed, by asking for each file by name."""

import os
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location


class UnlistedFolder:
    """An entry for sys.path_hooks. Python's own finder lists a folder, and finds these empty."""

    def __init__(self, folder: str) -> None:
        try:
            os.scandir(folder).close()
        except PermissionError:
            self._folder = folder
            return
        except OSError:
            pass
        raise ImportError("left to the usual finders")

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        stem = os.path.join(self._folder, name.rpartition(".")[2])
        for ending in ("/__init__.py", *EXTENSION_SUFFIXES, ".py"):
            if os.path.isfile(stem + ending):
                return spec_from_file_location(name, stem + ending)
        if not os.path.isdir(stem):
            return None
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [stem]
        return namespace
