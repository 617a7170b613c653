"""The pool: a crew for each job in use, under one cap."""

import resource

from reach_sandbox.pool.crew import Crew
from reach_sandbox.pool.job import Job
from reach_sandbox.pool.roster import Roster

_MAX_PROCESSES = 512
_DESCRIPTORS_EACH = 5  # three or four for each process, and some left for the application


class Pool(dict[Job, Crew]):
    """Starts nothing until a crew is asked to run."""

    def __init__(self, max_processes: int | None, idle_seconds: float) -> None:
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.max_processes = max_processes or min(_MAX_PROCESSES, descriptors // _DESCRIPTORS_EACH)
        self._roster = Roster(self.max_processes, idle_seconds)

    def __missing__(self, job: Job) -> Crew:
        crew = Crew(self._roster, job)
        return crew if job.is_retired else self.setdefault(job, crew)

    def retire(self, job: Job) -> None:
        """Give a job's processes back. Calls under way finish first."""
        job.is_retired = True
        if crew := self.pop(job, None):
            crew.hiring.disband()

    def close(self) -> None:
        for job in list(self):
            self.retire(job)
        self._roster.close()

    def start_afresh(self) -> None:
        """In a fork of the application: leave the parent's processes to the parent."""
        self._roster.disown()
        self.clear()
        self._roster = Roster(self.max_processes, self._roster.idle_seconds)
