"""Load a tool without calling it."""

from time import monotonic
from typing import Any

import msgspec

from reach_policies.errors import ConfigError
from reach_runtime.arguments.checker import Checker
from reach_runtime.registry.tool import Tool
from reach_runtime.supervisor.call import Call
from reach_sandbox.fault import Fault
from reach_sandbox.pool.pool import Pool
from reach_sandbox.waiting.steps import Steps
from reach_sandbox.wire.messages import MEGABYTE

_DESCRIPTION = msgspec.json.Decoder(tuple[str, dict[str, Any]])


def describe(pool: Pool, tool: Tool, call: Call) -> Steps[Checker]:
    """Read a string handler's hints and docstring, inside the sandbox."""
    seconds = tool.job.limits.load_seconds
    try:
        crew = pool[tool.job]
        reply = yield from crew.run(None, seconds, call.printed, monotonic() + seconds)
        try:
            if len(reply.json) > MEGABYTE:
                raise ValueError("they are over the limit of 1 MB")
            tool.learn(*_DESCRIPTION.decode(reply.json))
        except (ConfigError, ValueError, TypeError, RecursionError) as error:
            raise Fault("load_failed", f"Its hints give no usable schema: {error}") from None
    except Fault as fault:
        if fault.started:
            why = f"The handler's hints could not be read. {fault.message}"
            fault = Fault("load_failed", why, traceback=fault.traceback)
        call.note(fault, tool.policy)
        raise fault from None
    assert tool.checker
    return tool.checker


def warm(pool: Pool, tool: Tool) -> Steps[None]:
    call = Call(tool.name, None)
    try:
        yield from pool[tool.job].hiring.warm(call.printed)
        if not tool.checker:
            yield from describe(pool, tool, call)
    except Fault as fault:
        error = ConfigError(f"{tool.name}: {fault.kind}: {fault.message}")
        for note in filter(None, (fault.traceback, *call.printed)):
            error.add_note(note.rstrip())
        raise error from None
