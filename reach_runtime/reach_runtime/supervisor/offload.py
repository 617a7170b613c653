"""Decide which chores are small enough to do in place, and send the rest to a worker."""

import re
from functools import partial
from time import monotonic
from typing import Any

import msgspec

from reach_policies.model import OutputPolicy
from reach_runtime.arguments.checker import Checked, Checker
from reach_runtime.registry.tool import Tool
from reach_runtime.supervisor.chores import read_result, shape_result
from reach_sandbox import ToolError
from reach_sandbox.fault import Fault
from reach_sandbox.pool.job import Job
from reach_sandbox.pool.pool import Pool
from reach_sandbox.waiting.steps import Steps
from reach_sandbox.wire.messages import MEGABYTE, Grants, Limits

type Shaped = tuple[Any, str | None]

_INLINE_MARKUP_BYTES = 4 * 1024
_INLINE_BYTES = 32 * 1024
_QUEUE_SECONDS = 30
_MAY_BE_TAG = re.compile(rb"<[A-Za-z/!]")
_CHECKED = msgspec.json.Decoder(tuple[msgspec.Raw, list[str], list[str]])


def shape_in_place(json: bytes, output: OutputPolicy) -> Shaped | None:
    """None if that could take long."""
    size, max_chars = len(json), output.max_chars
    has_markup = output.html != "keep" and _has_markup(json)
    try:
        if not has_markup and (max_chars is None or size <= max_chars):
            return read_result(json), None
        if size > _INLINE_BYTES or (
            has_markup and (size > _INLINE_MARKUP_BYTES or output.html == "sanitize")
        ):
            return None
        return shape_result(json, output.html if has_markup else "keep", (), max_chars)
    except ToolError as error:
        raise Fault(error.code, error.message, started=True) from None


def _has_markup(json: bytes) -> bool:
    # Our workers never escape "<", so one that does is hiding something.
    return (60 in json and bool(_MAY_BE_TAG.search(json))) or (92 in json and b"\\u003" in json)


class Offload:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        limits = Limits(memory_mb=4096, result_mb=2048)
        handler = "reach_runtime.supervisor.chores:do_chore"
        self._jobs = {
            enforce: Job(handler, {}, Grants(enforce=enforce), limits, isolation="tool")
            for enforce in (True, False)
        }

    def check(self, tool: Tool, checker: Checker, json: bytes) -> Steps[Checked]:
        options = {"recipe": checker.recipe.decode()}
        seconds = 1 + 2 * len(json) // MEGABYTE
        try:
            done = yield from self._run(tool, json, options, seconds)
        except Fault as fault:
            if fault.cut_off and fault.kind != "worker_crashed":
                why = f"The arguments are too intricate to check within the limit of {seconds} s."
                raise Fault("invalid_arguments", why) from None
            raise Fault(fault.code or fault.kind, fault.message, may_pass=fault.may_pass) from None
        arguments, ignored, coerced = _CHECKED.decode(done)
        return bytes(arguments), ignored, coerced

    def shape(self, tool: Tool, json: bytes, output: OutputPolicy) -> Steps[Shaped]:
        options = dict(output)
        seconds = 2 + (6 if output.html == "sanitize" else 2) * len(json) // MEGABYTE
        try:
            data, cut = msgspec.json.decode((yield from self._run(tool, json, options, seconds)))
        except Fault as fault:
            if fault.code:
                raise Fault(fault.code, fault.message, started=True) from None
            why = f"The handler ran, but its result could not be shaped. {fault.message}"
            kind = "resource_limit" if fault.kind == "timeout" else "invalid_result"
            raise Fault(kind, why, started=True, traceback=fault.traceback) from None
        return data, cut

    def without_markup(self, tool: Tool, message: str) -> Steps[str]:
        json = msgspec.json.encode(message)
        output = tool.policy.output.model_copy(update={"max_chars": None})
        try:
            shaped = shape_in_place(json, output) or (yield from self.shape(tool, json, output))
        except Fault:
            return "The handler failed, with a message whose HTML could not be read."
        return str(shaped[0])

    def _run(self, tool: Tool, json: bytes, options: Any, seconds: float) -> Steps[bytes]:
        crew = self._pool[self._jobs[tool.policy.sandbox.enforce]]
        queue_until = monotonic() + _QUEUE_SECONDS
        arguments = msgspec.json.encode(options)
        run = partial(crew.run, arguments, seconds, [], queue_until, attachment=json)
        try:
            return (yield from run()).json
        except Fault as fault:
            if fault.kind != "worker_crashed":
                raise
        return (yield from run()).json  # a chore has no effects, and a result is at stake
