"""Landlock: which files a process may use. Rights and versions follow linux/landlock.h."""

import os
import stat
import struct
from collections.abc import Mapping

from reach_sandbox.confinement.linux import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture

EXECUTE, WRITE_FILE, READ_FILE, LIST = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE, _DEVICE_IOCTL = 1 << 14, 1 << 15
_FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | _TRUNCATE | _DEVICE_IOCTL

READ = READ_FILE | LIST
WRITE = (_DEVICE_IOCTL - 1) & ~(EXECUTE | _MAKE_DEVICE)
DEVICE = READ_FILE | WRITE_FILE | _TRUNCATE | _DEVICE_IOCTL

TRUNCATION_SINCE, SCOPES_SINCE = 3, 6


def version() -> int:
    """Raises OSError where the kernel has no Landlock."""
    return syscall(_CREATE_RULESET, None, 0, 1)


def restrict(rules: Mapping[str, int], abi: int) -> None:
    """Add a layer that allows only these rights beneath these paths. Absent paths are skipped."""
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    scopes = 0b11 if abi >= SCOPES_SINCE else 0  # signals and abstract sockets
    attributes = struct.pack("=QQQ", handled, 0, scopes)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, rights in rules.items():
            _allow(ruleset, path, rights & handled)
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    try:
        target = os.open(path, os.O_PATH)
    except OSError:
        return
    try:
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FOR_FILES
        if rights:
            syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)
