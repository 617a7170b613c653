"""What every handler may read: the interpreter, libraries, a few system files, and code."""

import mimetypes
import os
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from reach_sandbox.confinement.landlock import LIST, READ, READ_FILE

DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/libexec", "/usr/local/bin")
_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/localtime", "/etc/timezone", "/usr/share/locale"),
    *("/usr/share/fonts", "/etc/fonts", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"),
    *("/usr/share/ca-certificates", "/etc/os-release", "/sys/devices/system/cpu"),
    *map(str, mimetypes.knownfiles),
)
_CODE = (".py", ".so")
_MAX_ENTRIES = 50_000  # for one import root, nearest first
_MAX_PLAIN_DEPTH = 3  # of folders without __init__.py


def is_library(path: str) -> bool:
    """Whether a path belongs to the standard library or to installed packages."""
    path += os.sep
    return path.startswith(_standard_library()) or any(
        f"{os.sep}{name}{os.sep}" in path for name in ("site-packages", "dist-packages")
    )


def is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def baseline(import_path: Iterable[str]) -> list[str]:
    base = sys.base_prefix
    interpreter = (f"{base}/lib", f"{base}/share/zoneinfo", f"{sys.prefix}/pyvenv.cfg")
    return [*_SYSTEM, *interpreter, *_standard_library(), *filter(is_library, import_path)]


def code_rules(root: str) -> Iterator[tuple[str, int]]:
    """The code beneath an import root, file by file: the folders hold .env and data too."""
    if os.path.isfile(root):  # an importable archive
        yield root, READ_FILE
    folders, room = deque([(root, 0)]), _MAX_ENTRIES
    while folders and room > 0:
        folder, plain_depth = folders.popleft()
        try:
            entries = {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            continue
        room -= len(entries)
        if "__init__.py" in entries:
            plain_depth = 0
            yield folder, LIST
        elif "pyvenv.cfg" in entries and folder != root:
            continue
        for name, entry in entries.items():
            if entry.is_symlink():
                # A plugin could ship notes.py as a link to someone's key.
                target = os.path.realpath(entry.path)
                if name.endswith(_CODE) and target.endswith(_CODE) and os.path.isfile(target):
                    yield target, READ_FILE
            elif not entry.is_dir():
                if name.endswith(_CODE):
                    yield entry.path, READ_FILE
            elif name == "__pycache__":
                yield entry.path, READ
            elif _may_hold_code(entry) and plain_depth < _MAX_PLAIN_DEPTH:
                folders.append((entry.path, plain_depth + 1))


def _may_hold_code(folder: os.DirEntry[str]) -> bool:
    return (
        folder.name.isidentifier()
        and folder.name != "node_modules"
        and folder.path not in ("/proc", "/sys", "/dev")
    )


@cache
def _standard_library() -> tuple[str, ...]:
    folders = {sysconfig.get_path("stdlib"), os.path.dirname(os.__file__)}
    return tuple(each + os.sep for each in folders | set(map(os.path.realpath, folders)))
