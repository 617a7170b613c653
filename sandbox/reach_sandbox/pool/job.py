"""What the pool is asked to run."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from reach_sandbox.fault import Fault
from reach_sandbox.handler.binding import Binding
from reach_sandbox.handler.reference import code_folders
from reach_sandbox.handler.signature import read_signature
from reach_sandbox.wire.messages import Confine, Grants, Limits

type Function = Callable[..., Any] | str

_PASSED_THROUGH = ("TZ", "LANG", "LC_ALL")
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass(eq=False)
class Job:
    handler: Function
    setup: Mapping[str, Function] = field(default_factory=dict)
    grants: Grants = field(default_factory=Grants)
    limits: Limits = field(default_factory=Limits)
    isolation: Literal["tool", "tenant", "call"] = "tenant"
    is_retired: bool = False

    @cached_property
    def parcel(self) -> tuple[bytes, list[str]]:
        """The handler as of its first use, and the names of the globals that travel with it."""
        from reach_sandbox.handler.parcel import pack

        handler, setup = self.handler, dict(self.setup)
        try:
            binding = None if isinstance(handler, str) else Binding(read_signature(handler, setup))
            return pack((handler, binding, setup))
        except Exception as error:
            raise Fault("load_failed", str(error)) from error

    def confinement(self) -> Confine:
        for key, granted in (("read", self.grants.read), ("write", self.grants.write)):
            for path in granted:
                if not os.path.exists(path):
                    raise Fault("load_failed", f"sandbox.{key} names {path}, which does not exist.")
        import_path = _absolute(sys.path)
        # A string may name a stranger's code, which has no business reading the application's.
        if isinstance(self.handler, str):
            folders = _absolute(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
        else:
            folders = import_path.copy()
        for each in (self.handler, *self.setup.values()):
            if isinstance(each, str):
                folders += code_folders(each, import_path)
        return Confine(self.grants, self._environment(), import_path, folders)

    def _environment(self) -> dict[bytes, bytes]:
        variables = dict.fromkeys(_ONE_THREAD, "1") | {"USER": "tool"}
        variables["PATH"] = f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin"
        for name in (*_PASSED_THROUGH, *self.grants.env):
            if name in os.environ:
                variables[name] = os.environ[name]
        return {os.fsencode(name): os.fsencode(value) for name, value in variables.items()}


def _absolute(paths: Iterable[str]) -> list[str]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):  # the working folder has been deleted
            found.append(os.path.abspath(path))
    return found
