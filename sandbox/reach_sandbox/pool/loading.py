"""Bring a template or worker to the point where it can serve, on the loading clock."""

from time import monotonic

from reach_sandbox.fault import Fault
from reach_sandbox.pool.child import Child
from reach_sandbox.pool.job import Job
from reach_sandbox.pool.roster import Roster
from reach_sandbox.waiting.steps import Steps
from reach_sandbox.wire.frames import encode
from reach_sandbox.wire.messages import Failed, Load, Ready

_START_SECONDS = 30.0  # for the runtime's own part, which may include starting the launcher


def load_template(roster: Roster, job: Job, printed: list[str]) -> Steps[Child]:
    parcel, confine = job.parcel[0], encode(job.confinement())
    # A module that leaves threads or descriptors behind is loaded in each worker instead.
    for in_template in (True, False):
        template = roster.start(job.limits)
        try:
            # No handler code has run yet, so this one answer can be believed.
            confined = yield from _answer(template, confine, _START_SECONDS, printed)
            if isinstance(confined, Failed):
                raise Fault(
                    "sandbox_unavailable",
                    f"This machine cannot confine the tool ({confined.message}). That needs Linux"
                    " with Landlock enabled, and libseccomp. To run it with limits but no"
                    " confinement, set sandbox.enforce: false.",
                )
            loaded = yield from ready(template, job, printed, encode(Load(parcel, in_template)))
        except BaseException:
            roster.discard(template)
            raise
        if loaded.fork_safe or not in_template:
            break
        roster.discard(template)
    template.channel.close()
    template.stamps[template.slot] = -monotonic()
    return template


def ready(child: Child, job: Job, printed: list[str], request: bytes = b"") -> Steps[Ready]:
    reply = yield from _answer(child, request, job.limits.load_seconds, printed)
    if isinstance(reply, Failed):
        message = f"The handler could not be loaded. {reply.message}"
        raise Fault("load_failed", message, traceback=reply.traceback)
    child.launcher.board.loaded[child.slot] = True
    return reply


def _answer(
    child: Child, request: bytes, seconds: float, printed: list[str]
) -> Steps[Ready | Failed]:
    try:
        reply = yield from child.ask(0, request, seconds, printed)
    except Fault as fault:
        if fault.kind == "timeout":
            message = f"The handler did not load within {seconds * 1000:g} ms (load_timeout_ms)."
            raise Fault("load_failed", message) from None
        message = f"The handler could not be loaded. {fault.message}"
        raise Fault("load_failed", message, may_pass=fault.may_pass) from None
    if not isinstance(reply, Ready | Failed):
        raise Fault("load_failed", "The handler answered a call that nobody had made.")
    return reply
