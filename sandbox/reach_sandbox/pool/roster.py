"""Every template and worker of one pool: their cap, and who goes when it is reached."""

import itertools
import threading
from time import monotonic

from reach_sandbox.fault import Fault
from reach_sandbox.pool.child import Child
from reach_sandbox.pool.link import LauncherLink
from reach_sandbox.wire.messages import Limits, StartTemplate, StartWorker


class Roster:
    def __init__(self, max_processes: int, idle_seconds: float) -> None:
        self.idle_seconds = idle_seconds
        self.lock = threading.RLock()
        self._max_processes = max_processes
        self._children: dict[int, Child] = {}  # by slot
        self._ids = itertools.count(1)
        self._launcher: LauncherLink | None = None
        self._closed = False

    def has_room(self) -> bool:
        return len(self._children) < self._max_processes

    def is_usable(self, template: Child) -> bool:
        """Alive, and used so lately that the launcher is not about to end it for being idle."""
        if template.is_retiring or template.has_ended():
            return False
        family = (each for each in self._children.values() if template in (each, each.template))
        stale = monotonic() - self.idle_seconds
        return any(abs(each.stamps[each.slot]) > stale for each in family)

    def start(self, limits: Limits, template: Child | None = None) -> Child:
        """Ask for a template, or for a worker of one. Does not wait for it."""
        with self.lock:
            if self._closed:
                raise Fault("load_failed", "The runtime has been closed.")
            if template:
                template.workers += 1  # first, so that making room spares it
            try:
                child = self._start(limits, template)
            except BaseException:
                if template:
                    template.workers -= 1
                raise
            self._children[child.slot] = child
            return child

    def discard(self, child: Child) -> None:
        """For the child's owner: kill it, and free its place."""
        with self.lock:
            child.close()
            if self._children.get(child.slot) is not child:
                return
            del self._children[child.slot]
            if template := child.template:
                template.workers -= 1
                last_used = min(abs(child.stamps[child.slot]), monotonic())
                if self._children.get(template.slot) is template:
                    child.stamps[template.slot] = min(child.stamps[template.slot], -last_used)
                if template.is_retiring:
                    self.retire(template)

    def retire(self, template: Child) -> None:
        """Discard a template and its resting workers, letting the busy ones finish."""
        with self.lock:
            template.is_retiring = True
            for child in list(self._children.values()):
                if child.template is template:
                    self._evict(child)
            if not template.workers:
                self.discard(template)

    def close(self) -> None:
        with self.lock:
            self._closed = True
            if self._launcher:
                self._launcher.end()

    def disown(self) -> None:
        """In a fork of the application, where the lock may be held for ever."""
        self.lock = threading.RLock()
        self._closed = True
        while self._children:
            self._children.popitem()[1].close()
        if self._launcher:
            self._launcher.disown()

    def _start(self, limits: Limits, template: Child | None) -> Child:
        if not self.has_room():
            by_last_use = sorted(self._children.values(), key=lambda c: -c.stamps[c.slot])
            if not any(map(self._evict, by_last_use)):
                message = f"All {self._max_processes} processes are in use (max_processes)."
                raise Fault("busy", message, may_pass=True)
        slot = next(n for n in itertools.count() if n not in self._children)
        try:
            if template:
                template.stamps[template.slot] = -monotonic()
                start = StartWorker(next(self._ids), slot, template.id)
                return Child(template.launcher, start, limits, template)
            if not (self._launcher and self._launcher.is_alive):
                self._launcher = LauncherLink(self._max_processes, self.idle_seconds)
            return Child(self._launcher, StartTemplate(next(self._ids), slot, limits), limits, None)
        except OSError as error:
            raise Fault("busy", f"No process could be started: {error}.", may_pass=True) from error

    def _evict(self, child: Child) -> bool:
        if child.template:
            try:
                child.resting_in.remove(child)
            except ValueError:
                return False
        elif child.workers or child.stamps[child.slot] >= 0:
            return False
        self.discard(child)
        return True
