"""What the launcher knows about each process."""

import socket

from reach_sandbox.wire.messages import Limits, Reason


class Member:
    """A template, or a worker with its process group."""

    def __init__(self, id: int, slot: int, lease: socket.socket, scratch: str) -> None:
        self.id = id
        self.slot = slot
        self.lease = lease
        self.scratch = scratch
        self.pid: int | None = None
        self.exit_code: int | None = None
        self.reason: Reason | None = None  # set once it is being ended
        self.confirm_by = 0.0
        # The watchdog's notes: the board's stamp when last seen, and CPU time since it changed.
        self.stamp: float | None = None
        self.cpu_total = 0.0
        self.cpu_spent = 0.0


class Session:
    """One tool's template and workers."""

    def __init__(self, template: Member, pid: int, control: socket.socket, limits: Limits) -> None:
        self.template = template
        self.id = template.pid = pid
        self.control = control
        self.limits = limits
        self.workers: dict[int, Member] = {}
