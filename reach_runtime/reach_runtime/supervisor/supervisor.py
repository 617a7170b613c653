"""The order of one call, written once as steps that either driver can run."""

import math
import os
import random
import weakref
from collections import defaultdict
from time import monotonic
from typing import Any

from reach_policies.errors import ConfigError
from reach_policies.gate import Gate
from reach_policies.model import ToolPolicy
from reach_policies.retry import pause_before_retry
from reach_runtime.arguments.checker import Slow
from reach_runtime.arguments.parse import BadArguments
from reach_runtime.registry.registry import Registry
from reach_runtime.registry.tool import Tool
from reach_runtime.result import Result
from reach_runtime.supervisor.call import Call, log
from reach_runtime.supervisor.loading import describe
from reach_runtime.supervisor.offload import Offload, shape_in_place
from reach_sandbox import CallContext
from reach_sandbox.fault import Fault
from reach_sandbox.pool.pool import Pool
from reach_sandbox.waiting.steps import Signal, Steps, sleep, wait_for
from reach_sandbox.wire.messages import Returned
from reach_sandbox.wire.plain import valid_text

_chance = random.SystemRandom().random


class Supervisor:
    def __init__(self, registry: Registry, pool: Pool) -> None:
        self.registry = registry
        self.pool = pool
        self._offload = Offload(pool)
        self._gates: dict[str, Gate] = defaultdict(Gate)
        self._is_closed = False
        _supervisors.add(self)

    def call(
        self,
        name: str,
        given: Any,
        context: CallContext | None,
        timeout_override: float | None,
        patient: bool = False,
    ) -> Steps[Result]:
        """A patient call waits for its place however long that takes."""
        if self._is_closed:
            raise ConfigError("This AgentReach has been closed.")
        if context is not None and not isinstance(context, CallContext):
            raise TypeError(f"context should be a CallContext, not {context!r:.60}.")
        if not (tool := self.registry.by_name.get(name) if isinstance(name, str) else None):
            name = valid_text(str(name)[:128])
            return Call(name, context).failed(self.registry.unknown(name), None)
        call, policy = Call(tool.name, context), tool.policy
        try:
            checker = tool.checker or (yield from describe(self.pool, tool, call))
            try:
                checked = checker.check(given, quickly=True)
            except Slow as slow:
                checked = yield from self._offload.check(tool, checker, slow.json)
            arguments, call.ignored, coerced = checked
            if coerced:
                log.debug("%s: coerced %s (trace %s)", tool.name, coerced, call.trace_id)
            reply = yield from self._run(tool, call, arguments, timeout_override, patient)
            data, cut = shape_in_place(reply.json, policy.output) or (
                yield from self._offload.shape(tool, reply.json, policy.output)
            )
            return call.succeeded(reply, data, cut)
        except BadArguments as error:
            return call.failed(Fault("invalid_arguments", str(error)), policy)
        except Fault as fault:
            if fault.kind == "handler_error":
                fault.message = yield from self._offload.without_markup(tool, fault.message)
            return call.failed(fault, policy)

    def close(self) -> None:
        self._is_closed = True
        self.pool.close()

    def start_afresh(self) -> None:
        """In a fork of the application, where the parent's calls will never finish."""
        self._gates.clear()
        self.pool.start_afresh()

    def _run(
        self, tool: Tool, call: Call, arguments: bytes, override: float | None, patient: bool
    ) -> Steps[Returned]:
        """Pass the gate, then make attempts. The place is held until the work has really ended."""
        policy, gate = tool.policy, self._gates[tool.name]
        seconds = tool.timeout_seconds if override is None else min(tool.timeout_seconds, override)
        if seconds <= 0:
            raise Fault("timeout", "No time was left to make the call.", may_pass=True)
        queue_until = math.inf if patient else monotonic() + policy.queue_ms / 1000
        try:
            try:
                if not gate.enter(call, policy.max_concurrency):
                    yield from _queue(gate, call, policy.max_concurrency, queue_until)
                while True:
                    try:
                        crew = self.pool[tool.job]
                        return (
                            yield from crew.run(
                                arguments,
                                seconds,
                                call.printed,
                                queue_until,
                                call.context,
                                call.trace_id,
                            )
                        )
                    except Fault as fault:
                        yield from _prepare_retry(call, fault, policy)
            finally:
                gate.leave(call)
        except BaseException:
            gate.leave(call)  # again, since Ctrl-C may have cut the first short
            raise


def _prepare_retry(call: Call, fault: Fault, policy: ToolPolicy) -> Steps[None]:
    """Raises the fault if there is to be none."""
    call.note(fault, policy)
    if (pause := pause_before_retry(policy, fault, call.attempts, _chance())) is None:
        raise fault
    yield from sleep(pause)
    call.attempts += 1


def _queue(gate: Gate, call: Call, limit: int, deadline: float) -> Steps[None]:
    turn = Signal()
    if not (gate.enter(call, limit, turn.set) or (yield from wait_for(turn, deadline))):
        message = f"This tool is already running its limit of {limit} calls (max_concurrency)."
        raise Fault("busy", message, may_pass=True)


_supervisors: weakref.WeakSet[Supervisor] = weakref.WeakSet()


def _after_fork() -> None:
    for supervisor in _supervisors:
        supervisor.start_afresh()


os.register_at_fork(after_in_child=_after_fork)
