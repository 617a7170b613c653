"""Every message, by the channel that carries it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reach_sandbox.handler.context import CallContext

MEGABYTE = 1 << 20


class Limits(Struct, frozen=True):
    memory_mb: float = 1024
    cpu_seconds: float | None = None
    processes: int = 64
    result_mb: float = 16
    load_seconds: float = 30

    def exceeded(self, reason: Literal["memory", "cpu", "processes"]) -> str:
        amount, unit, key = {
            "memory": (self.memory_mb, "MB of memory", "memory_mb"),
            "cpu": (self.cpu_seconds or self.load_seconds, "s of CPU time", "cpu_seconds"),
            "processes": (self.processes, "processes and threads", "processes"),
        }[reason]
        return f"Stopped for using more than {amount:g} {unit} (limits.{key})."


class Grants(Struct, frozen=True):
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    subprocess: bool = False
    enforce: bool = True


class Message(Struct, tag=True, array_like=True, gc=False):
    pass


# The application and a template or worker, on their private channel. One answer to each request.


class Confine(Message):
    grants: Grants
    environment: dict[bytes, bytes]
    import_path: list[str]
    code_folders: list[str]


class Load(Message):
    parcel: bytes
    in_template: bool


class Call(Message):
    number: int
    arguments: bytes  # JSON
    context: CallContext | None
    trace_id: str
    attachment: bytes | None  # passed to the handler as it is, ahead of the arguments


class Describe(Message):
    number: int


class Ready(Message):
    number: int = 0
    fork_safe: bool = True


class Returned(Message):
    number: int
    json: bytes
    seconds: float  # inside the handler, by the worker's own account
    retire: bool = False


class Failed(Message):
    """All that a worker can claim. None of these kinds is retried unless a policy lists it."""

    number: int
    kind: Literal[
        "handler_error", "invalid_arguments", "invalid_result", "sandbox_denied", "resource_limit"
    ]
    message: Annotated[str, Meta(max_length=65_536)]
    traceback: Annotated[str, Meta(max_length=65_536)] = ""
    code: Annotated[str, Meta(max_length=100)] | None = None
    retryable: bool = False
    retire: bool = False


# The application and the launcher. A start carries descriptors: lease, link, mailbox and output.


class StartTemplate(Message):
    id: int
    slot: int
    limits: Limits


class StartWorker(Message):
    id: int
    slot: int
    template: int


class Wake(Message):
    pass


type Reason = Literal["exited", "timeout", "memory", "cpu", "processes", "idle", "abandoned"]


class Ended(Message):
    """The one message on a lease: the process and its descendants are dead."""

    reason: Reason
    exit_code: int | None = None


# The launcher and a template. A fork carries all of those but the lease.


class Fork(Message):
    id: int


class Forked(Message):
    id: int
    pid: Annotated[int, Meta(gt=1, lt=2**31)]


class Exited(Message):
    id: int
    exit_code: Annotated[int, Meta(gt=-128, lt=256)]
