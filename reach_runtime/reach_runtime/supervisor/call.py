"""One call's record, and the result that it becomes."""

import logging
import os
import random
from collections.abc import Sequence
from time import monotonic
from typing import Any

from reach_policies.model import ToolPolicy
from reach_policies.retry import is_outcome_unknown, is_retryable
from reach_policies.shaping.marker import mark_failure
from reach_runtime.result import Result
from reach_sandbox import CallContext
from reach_sandbox.fault import Fault
from reach_sandbox.wire.messages import Returned
from reach_sandbox.wire.plain import valid_text

log = logging.getLogger("reach_runtime")
_output_log = logging.getLogger("reach_runtime.output")
_random = random.Random()  # not the application's, which it may seed; and no system call
_random_bits = _random.getrandbits
os.register_at_fork(after_in_child=_random.seed)


class Call:
    __slots__ = (
        *("attempts", "context", "ignored", "name", "outcome_unknown"),
        *("printed", "started", "trace_id"),
    )

    def __init__(self, name: str, context: CallContext | None) -> None:
        self.started = monotonic()
        self.name = name
        self.context = context
        self.trace_id = (context and context.trace_id) or _random_bits(128).to_bytes(16).hex()
        self.printed: list[str] = []
        self.ignored: Sequence[str] = ()
        self.attempts = 1
        self.outcome_unknown = False  # of any attempt so far

    def succeeded(self, reply: Returned, data: Any, cut: str | None) -> Result:
        result = Result(status="success", data=data, truncated=cut is not None)
        if cut is not None:
            result["truncation"] = cut
        result._json = reply.json
        result.handler_ms = reply.seconds * 1000
        return self._finish(result)

    def failed(self, fault: Fault, policy: ToolPolicy | None) -> Result:
        unknown = self.outcome_unknown
        max_chars = policy.output.max_chars if policy else None
        result = Result(
            status="error",
            error_type=fault.kind,
            retryable=is_retryable(policy, fault) if policy else fault.may_pass,
            error_message=mark_failure(valid_text(fault.message), unknown, max_chars),
        )
        if fault.code is not None:
            result["error_code"] = fault.code
        if unknown:
            result["outcome_unknown"] = True
        result.handler_ms = 0
        return self._finish(result)

    def note(self, fault: Fault, policy: ToolPolicy) -> None:
        """Record a failed attempt. The developer gets the traceback; the model never does."""
        self.outcome_unknown |= is_outcome_unknown(policy, fault)
        if fault.traceback or fault.cut_off or not fault.started:
            detail = fault.traceback.rstrip() or fault.message
            if fault.kind in ("worker_crashed", "load_failed") and self.printed:
                detail += f"\nIts last output:\n{self.printed[-1][-4000:].rstrip()}"
            level = logging.INFO if fault.kind == "busy" else logging.WARNING
            log.log(
                level, "%s: %s (trace %s)\n%s", self.name, fault.kind, self.trace_id, inert(detail)
            )

    def _finish(self, result: Result) -> Result:
        if self.attempts > 1:
            result["attempts"] = self.attempts
        if self.ignored:
            result["ignored_arguments"] = self.ignored
        result.output = ""
        if self.printed:
            result.output = "".join(self.printed)
            if _output_log.isEnabledFor(logging.INFO):
                text = inert(result.output.rstrip())
                _output_log.info("%s printed (trace %s):\n%s", self.name, self.trace_id, text)
        result["elapsed_ms"] = int((monotonic() - self.started) * 1e6) / 1000
        result["tool_name"] = self.name
        result["trace_id"] = self.trace_id
        return result


_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def inert(text: str) -> str:
    """A handler's words, indented and without control codes, so as to forge no log line."""
    return "    " + text.translate(_CONTROLS).replace("\n", "\n    ")
