"""One job's workers.

A worker is either resting in one list or owned by one call; list.pop and list.remove settle who
has it. Only its owner uses or kills it, so one call's end never touches another.
"""

import itertools
from time import monotonic

from reach_sandbox.fault import Fault
from reach_sandbox.handler.context import CallContext
from reach_sandbox.pool.child import Child
from reach_sandbox.pool.hiring import TRIES, Hiring
from reach_sandbox.pool.job import Job
from reach_sandbox.pool.roster import Roster
from reach_sandbox.waiting.steps import Steps
from reach_sandbox.wire.frames import encode
from reach_sandbox.wire.messages import Call, Describe, Failed, Returned


class Crew:
    def __init__(self, roster: Roster, job: Job) -> None:
        self.hiring = Hiring(roster, job)
        self._roster = roster
        self._job = job
        self._numbers = itertools.count(1)
        # By who may share them; last in, first out.
        self._resting: dict[str | None, list[Child]] = {}

    def run(
        self,
        arguments: bytes | None,
        seconds: float,
        printed: list[str],
        queue_until: float,
        context: CallContext | None = None,
        trace_id: str = "",
        attachment: bytes | None = None,
    ) -> Steps[Returned]:
        """The handler's result; or, given no arguments, its description. Raises Fault."""
        isolation, number = self._job.isolation, next(self._numbers)
        sharers = context.tenant_id if context and isolation == "tenant" else None
        request = encode(
            Describe(number)
            if arguments is None
            else Call(number, arguments, context, trace_id, attachment)
        )
        tries = TRIES
        while True:
            if not (worker := self._take_resting(sharers)):
                tries -= 1
                self._forget_absent_tenants()
                worker = yield from self.hiring.hire(printed, queue_until)
            try:
                reply = yield from worker.ask(number, request, seconds, printed)
                if type(reply) is not Returned and type(reply) is not Failed:
                    raise Fault("worker_crashed", "The worker broke the protocol.", started=True)
                if reply.retire:
                    yield from worker.stop()
                break
            except BaseException as error:
                self.hiring.dismiss(worker)
                if not (isinstance(error, Fault) and not error.started and tries):
                    raise
        now = monotonic()
        # Past its deadline, as when the caller was held up, the launcher may be ending it.
        if reply.retire or isolation == "call" or now > worker.stamps[worker.slot]:
            self.hiring.dismiss(worker)
        else:
            worker.stamps[worker.slot] = -now
            worker.resting_in = resting = self._resting.setdefault(sharers, [])
            resting.append(worker)
            if self._job.is_retired:
                self.hiring.disband()
        if isinstance(reply, Failed):
            raise Fault.reported(reply)
        return reply

    def _take_resting(self, sharers: str | None) -> Child | None:
        resting = self._resting.get(sharers)
        while resting:
            try:
                worker = resting.pop()
            except IndexError:  # another thread was quicker
                break
            if monotonic() + worker.stamps[worker.slot] < self._roster.idle_seconds:
                return worker
            self._roster.discard(worker)  # the launcher may end it at any moment
        return None

    def _forget_absent_tenants(self) -> None:
        for sharers in [key for key, resting in self._resting.copy().items() if not resting]:
            self._resting.pop(sharers, None)
