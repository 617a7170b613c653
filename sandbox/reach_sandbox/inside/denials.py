"""Recognise a failure that the sandbox caused, and say which key would allow it."""

import errno
import os
import socket
import traceback
from types import FrameType

from reach_sandbox.confinement.paths import is_within
from reach_sandbox.wire.messages import Grants

_NETWORK_MODULES = ("socket", "ssl")
_PROCESS_MODULES = ("subprocess", "os", "pty", "multiprocessing.popen_fork")
_NO_NETWORK = "The sandbox gives this tool no network access."


def explain_denial(error: BaseException, grants: Grants) -> str | None:
    cause: BaseException | None = error
    for _ in range(10):  # libraries wrap the original
        if cause is None:
            break
        if isinstance(cause, KeyError) and cause is not error:
            break  # a variable that was looked for, and done without
        if explanation := _explain(cause, grants):
            return explanation
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return None


def _explain(error: BaseException, grants: Grants) -> str | None:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not frames:
        return None
    module = frames[-1].f_globals.get("__name__")
    if isinstance(error, socket.gaierror):
        return _NO_NETWORK
    if isinstance(error, KeyError) and module == "os" and error.args[0] not in grants.env:
        name = error.args[0]
        return f"The variable {name} is not passed to this tool. Add it to sandbox.env."
    if not isinstance(error, OSError) or error.errno not in (errno.EACCES, errno.EPERM):
        return None
    if not str(error.strerror).startswith(os.strerror(error.errno)):
        return None  # the handler's own words
    if module in _NETWORK_MODULES:
        return _NO_NETWORK
    if error.errno == errno.EACCES:
        return _explain_file(error, grants)
    if not grants.subprocess and _starts_a_process(frames[-1]):
        return "This tool may not start a program. To allow it, set sandbox.subprocess: true."
    return (
        f"The sandbox refused a system call ({error}), such as changing a file's mode or times, or"
        " signalling another process. Only sandbox.enforce: false allows those."
    )


def _explain_file(error: OSError, grants: Grants) -> str | None:
    if not isinstance(error.filename, str | bytes | os.PathLike):
        return None
    path = os.path.realpath(os.fsdecode(error.filename2 or error.filename))
    if any(is_within(path, os.path.realpath(each)) for each in grants.write):
        return None  # the file's own permissions
    if not os.path.exists(path) or _is_readable(path):
        return f"The sandbox denied writing to {path}. To allow it, add it to sandbox.write."
    return (
        f"The sandbox denied access to {path}. To allow it, add it to sandbox.read, or to"
        " sandbox.write to change it."
    )


def _is_readable(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _starts_a_process(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") in _PROCESS_MODULES or any(
        name.startswith(("fork", "execv", "posix_spawn")) for name in frame.f_code.co_names
    )
