"""The two layers of confinement: a template's, and the narrower one of each of its workers.

Both are applied while the process has one thread. Only the first comes before the handler's code,
so only the first holds against a module that is hostile from its first line.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator

from reach_sandbox.confinement import landlock, linux, paths, seccomp
from reach_sandbox.confinement.landlock import DEVICE, EXECUTE, READ, WRITE
from reach_sandbox.wire.messages import Confine


class Layers:
    def __init__(self, request: Confine, scratch_root: str, import_scratch: str) -> None:
        self._abi = landlock.version()
        self._filters = seccomp.filters(request.grants.subprocess, self._abi)
        self._run = EXECUTE if request.grants.subprocess else 0
        self._scratch_root = scratch_root
        self._rules: dict[str, int] = defaultdict(int)
        for path, rights in self._granted(request):
            self._rules[path] |= rights
        self._worker_rules = self._coarse_rules() | {import_scratch: READ | self._run}

    def confine_template(self) -> None:
        linux.drop_privileges()
        landlock.restrict(self._rules | {self._scratch_root: WRITE | self._run}, self._abi)
        linux.install_filter(self._filters.template)

    def confine_worker(self, scratch: str) -> None:
        landlock.restrict(self._worker_rules | {scratch: WRITE | self._run}, self._abi)
        linux.install_filter(self._filters.worker)

    def _granted(self, request: Confine) -> Iterator[tuple[str, int]]:
        readable = [*paths.baseline(request.import_path), *request.grants.read]
        if request.grants.subprocess:
            interpreter = (sys.executable, os.path.realpath(sys.executable))
            readable += [*paths.PROGRAMS, "/usr/share", *map(os.path.dirname, interpreter)]
        yield from ((os.path.realpath(path), READ | self._run) for path in readable)
        yield from ((os.path.realpath(path), WRITE | self._run) for path in request.grants.write)
        yield from ((path, DEVICE) for path in paths.DEVICES)
        for folder in dict.fromkeys(map(os.path.realpath, request.code_folders)):
            if not paths.is_library(folder):
                yield from paths.code_rules(folder)

    def _coarse_rules(self) -> dict[str, int]:
        """Rules that leave out other workers' scratch, and nothing else that was granted.

        Layers intersect, so each path can be widened to its highest ancestor that does not hold
        the scratch root. That leaves a worker a handful of rules to add instead of thousands.
        """
        scratch = self._scratch_root.split(os.sep)
        rules: dict[str, int] = defaultdict(int)
        for path, rights in self._rules.items():
            parts = path.split(os.sep)
            shared = len(os.path.commonprefix([parts, scratch]))
            rules[os.sep.join(parts[: shared + 1])] |= rights
        return rules
