from typing import Self

from reach_sandbox.wire.messages import Failed


class Fault(Exception):
    """Why a call has no value. `kind` is the result's error_type."""

    def __init__(
        self,
        kind: str,
        message: str,
        *,
        may_pass: bool = False,
        started: bool = False,
        cut_off: bool = False,
        code: str | None = None,
        traceback: str = "",
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.may_pass = may_pass  # the same call might succeed later
        self.started = started  # the handler was given the call
        self.cut_off = cut_off  # and never said how it ended
        self.code = code
        self.traceback = traceback

    @classmethod
    def reported(cls, reply: Failed) -> Self:
        return cls(
            reply.kind,
            reply.message,
            may_pass=reply.retryable and reply.kind == "handler_error",
            started=True,
            cut_off=reply.kind == "resource_limit" and reply.retire,
            code=reply.code,
            traceback=reply.traceback,
        )
