"""Where one job's new workers come from: its template, and a spare that is kept ready."""

import math
from time import monotonic

from reach_sandbox.fault import Fault
from reach_sandbox.pool.child import Child
from reach_sandbox.pool.job import Job
from reach_sandbox.pool.loading import load_template, ready
from reach_sandbox.pool.roster import Roster
from reach_sandbox.waiting.steps import Signal, Steps, sleep, wait_for

TRIES = 3  # for processes that die before they are given the call
_FULL_POOL_PAUSE = 0.01
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0  # between loads that fail


class Hiring:
    def __init__(self, roster: Roster, job: Job) -> None:
        self._roster = roster
        self._job = job
        self._spares: list[Child] = []
        self._template: Child | None = None
        self._loading: Signal | None = None
        self._load_fault: Fault | None = None
        self._load_again_at = 0.0
        self._pause = _FIRST_PAUSE

    def hire(self, printed: list[str], deadline: float) -> Steps[Child]:
        """A worker that has served no one yet. Waits until the deadline for room in the pool."""
        while True:
            try:
                return (yield from self._hire(printed))
            except Fault as fault:
                if fault.kind != "busy" or monotonic() >= deadline:
                    raise
            yield from sleep(_FULL_POOL_PAUSE)

    def warm(self, printed: list[str]) -> Steps[None]:
        """Load now, even if the last try has only just failed."""
        self._load_again_at = 0
        self._keep_as_spare((yield from self._hire(printed, replace_spare=False)))

    def dismiss(self, worker: Child) -> None:
        self._roster.discard(worker)
        if self._job.is_retired:
            self.disband()

    def disband(self) -> None:
        if self._template:
            self._roster.retire(self._template)

    def _hire(self, printed: list[str], replace_spare: bool = True) -> Steps[Child]:
        for tries_left in reversed(range(TRIES)):
            self._raise_recent_failure()
            worker, was_spare = None, False
            try:
                template = yield from self._live_template(printed)
                with self._roster.lock:
                    was_spare = bool(self._spares)
                    worker = (
                        self._spares.pop()
                        if was_spare
                        else self._roster.start(self._job.limits, template)
                    )
                    worker.stamps[worker.slot] = monotonic() + self._job.limits.load_seconds
                if not worker.launcher.board.loaded[worker.slot]:
                    yield from ready(worker, self._job, printed)
                with self._roster.lock:
                    if replace_spare and not self._spares and self._roster.has_room():
                        self._start_spare(template)
                break
            except BaseException as error:
                if worker:
                    self.dismiss(worker)
                if not isinstance(error, Fault) or error.kind == "busy":
                    raise
                # A spare's failure may be old news, and a process may have been killed by chance.
                if not (tries_left and (was_spare or error.may_pass)):
                    self._note_failure(error)
                    raise
        assert worker
        self._load_fault, self._pause = None, _FIRST_PAUSE
        return worker

    def _live_template(self, printed: list[str]) -> Steps[Child]:
        while True:
            with self._roster.lock:
                if self._template and self._roster.is_usable(self._template):
                    return self._template
                if self._template:
                    self._roster.retire(self._template)
                    self._template = None
                self._raise_recent_failure()
                loading = self._loading
                if loading is None or loading.is_hopeless:
                    self._loading = ours = Signal()
                    break
            yield from wait_for(loading, math.inf)  # bounded by that caller's loading clock
        try:
            loaded = yield from load_template(self._roster, self._job, printed)
            with self._roster.lock:
                if self._template:  # loaded meanwhile by one who could not wait for us
                    self._roster.discard(loaded)
                self._template = self._template or loaded
                return self._template
        except Fault as fault:
            if not fault.may_pass:
                self._note_failure(fault)  # before those who wait for this load look again
            raise
        finally:
            if self._loading is ours:
                self._loading = None
            ours.set()

    def _start_spare(self, template: Child) -> None:
        try:
            self._keep_as_spare(self._roster.start(self._job.limits, template))
        except Fault:
            return  # the call that needs one will say why

    def _keep_as_spare(self, worker: Child) -> None:
        worker.stamps[worker.slot] = 0
        worker.resting_in = self._spares
        self._spares.append(worker)

    def _note_failure(self, fault: Fault) -> None:
        if monotonic() >= self._load_again_at:
            self._load_fault = Fault(fault.kind, fault.message)
            self._load_again_at = monotonic() + self._pause
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _raise_recent_failure(self) -> None:
        if self._load_fault and monotonic() < self._load_again_at:
            raise Fault(self._load_fault.kind, self._load_fault.message)
