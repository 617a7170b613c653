"""seccomp: the system calls that Landlock does not cover. A deny-list, which returns errors.

libseccomp resolves the names for this architecture, and kills a process that enters the kernel
through another one (32-bit or x32).
"""

import errno
import socket
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from reach_sandbox.confinement import landlock

# Calls newer than some libseccomp in use. From 424 on, all architectures share their numbers.
_NUMBERS = {
    "fchmodat2": 452,
    "statmount": 457,
    "listmount": 458,
    "setxattrat": 463,
    "getxattrat": 464,
    "listxattrat": 465,
    "removexattrat": 466,
    "open_tree_attr": 467,
    "file_setattr": 469,
}
_NEVER = {
    "other processes": "ptrace process_vm_readv process_vm_writev process_madvise kcmp pidfd_getfd"
    " migrate_pages move_pages perf_event_open",
    "namespaces": "unshare setns chroot pivot_root mount umount2 fsopen fspick open_tree"
    " open_tree_attr statmount listmount",
    "the kernel": "bpf userfaultfd syslog keyctl add_key request_key io_uring_setup",
    "shared IPC": "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl"
    " mq_open mq_unlink",
    "memory that is not resident": "memfd_create memfd_secret",
    "file metadata": "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes"
    " futimesat utimensat setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr"
    " fremovexattr removexattrat file_setattr",
    "watching files": "inotify_add_watch fanotify_init name_to_handle_at open_by_handle_at",
    "the network": "socket connect bind listen",
}
_ONLY_ON_ITSELF = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_IOCTLS = {
    "TIOCSTI": 0x5412,
    "TIOCLINUX": 0x541C,
    "FIOSETOWN": 0x8901,
    "SIOCSPGRP": 0x8902,
    "FS_IOC_SETFLAGS": 0x40086602,
    "FS_IOC_SETVERSION": 0x40087602,
    "EXT4_IOC_SETVERSION": 0x40086604,
    "FS_IOC_FSSETXATTR": 0x401C5820,
    "FS_IOC_ENABLE_VERITY": 0x40806685,
}
_FCNTLS = {"F_SETOWN": 8, "F_SETSIG": 10, "F_SETOWN_EX": 15, "F_SETLEASE": 1024}
_CLONE_PARENT, _CLONE_THREAD = 0x8000, 0x10000
_CLONE_NAMESPACES = (0x20000, *(1 << bit for bit in range(25, 31)))
_NE, _MASKED_EQ = 1, 7  # libseccomp's comparisons
_NO_OP = 0

type _Condition = tuple[int, int, int, int]
type _Rule = tuple[str, int, *tuple[_Condition, ...]]


class Filters(NamedTuple):
    template: bytes
    worker: bytes


@cache
def filters(subprocess: bool, abi: int) -> Filters:
    return Filters(_compile(_template_rules(subprocess, abi)), _compile(_worker_rules(subprocess)))


def _template_rules(subprocess: bool, abi: int) -> Iterator[_Rule]:
    for names in _NEVER.values():
        yield from ((name, errno.EPERM) for name in names.split())
    yield from ((name, errno.EPERM, _is_not(0, 0)) for name in _ONLY_ON_ITSELF.split())
    yield "setpriority", errno.EPERM, _is_not(1, 0)
    yield "setpriority", errno.EPERM, _is_not(0, 0)
    yield "ioprio_set", errno.EPERM
    yield from (("ioctl", errno.EPERM, _is(1, request)) for request in _IOCTLS.values())
    yield from (("fcntl", errno.EPERM, _is(1, command)) for command in _FCNTLS.values())
    # asyncio needs a stream pair. A datagram pair (SOCK_RAW gives one too) could address others.
    yield "socketpair", errno.EPERM, _is_not(0, socket.AF_UNIX)
    yield "socketpair", errno.EPERM, _has(1, 0b10)
    yield "clone3", errno.ENOSYS  # its flags cannot be read; glibc then uses clone
    yield from (("clone", errno.EPERM, _has(0, bit)) for bit in (_CLONE_PARENT, *_CLONE_NAMESPACES))
    yield "prctl", errno.EPERM, _is(0, 1), _is_not(1, 9)  # PR_SET_PDEATHSIG stays SIGKILL
    yield "setsid", _NO_OP  # a tool is its session
    if not subprocess:
        yield "execve", errno.EPERM
        yield "execveat", errno.EPERM
    if abi < landlock.TRUNCATION_SINCE:
        yield "truncate", errno.EPERM
        yield "openat2", errno.ENOSYS
        for mode in (0, 3):  # O_TRUNC with an access mode that needs no right to write
            yield "open", errno.EACCES, (1, _MASKED_EQ, 0o1003, 0o1000 | mode)
            yield "openat", errno.EACCES, (2, _MASKED_EQ, 0o1003, 0o1000 | mode)
    if abi < landlock.SCOPES_SINCE:
        yield "kill", errno.EPERM, _is_not(0, 0)
        for name in ("tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
            yield name, errno.EPERM
        yield "pidfd_send_signal", errno.EPERM


def _worker_rules(subprocess: bool) -> Iterator[_Rule]:
    yield "setpgid", _NO_OP  # a worker is its process group
    if not subprocess:
        yield "fork", errno.EPERM
        yield "vfork", errno.EPERM
        yield "clone", errno.EPERM, (0, _MASKED_EQ, _CLONE_THREAD, 0)


def _is(argument: int, value: int) -> _Condition:
    return argument, _MASKED_EQ, 0xFFFFFFFF, value  # the kernel ignores an int's upper half


def _is_not(argument: int, value: int) -> _Condition:
    return argument, _NE, value, 0


def _has(argument: int, bit: int) -> _Condition:
    return argument, _MASKED_EQ, bit, bit


def _compile(rules: Iterator[_Rule]) -> bytes:
    import pyseccomp

    program = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    program.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.KILL_PROCESS)
    for name, error, *conditions in rules:
        comparisons = (pyseccomp.Arg(*condition) for condition in conditions)
        program.add_rule(pyseccomp.ERRNO(error), _NUMBERS.get(name, name), *comparisons)
    reader, writer = socket.socketpair()
    with reader, writer:
        program.export_bpf(writer)
        return reader.recv(1 << 16)
