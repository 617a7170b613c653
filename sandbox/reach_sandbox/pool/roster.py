"""Every template and worker of one pool: their cap, and who goes when it is reached."""

import itertools
import threading
from time import monotonic
from weakref import WeakValueDictionary

from reach_sandbox.fault import Fault
from reach_sandbox.pool.child import Child
from reach_sandbox.pool.link import LauncherLink
from reach_sandbox.wire.messages import Limits, StartTemplate, StartWorker


class Roster:
    def __init__(self, max_processes: int, idle_seconds: float) -> None:
        self.idle_seconds = idle_seconds
        self.lock = threading.RLock()
        self._max_processes = max_processes
        # By slot. Held weakly, so that one which its owner drops frees its place.
        self._children: WeakValueDictionary[int, Child] = WeakValueDictionary()
        self._ids = itertools.count(1)
        self._launcher: LauncherLink | None = None
        self._closed = False

    def has_room(self) -> bool:
        return len(self._children) < self._max_processes

    def is_usable(self, template: Child) -> bool:
        """Alive, and used so lately that the launcher is not about to end it for being idle."""
        if template.is_retiring or template.has_ended():
            return False
        family = (template, *self._workers_of(template))
        stale = monotonic() - self.idle_seconds
        return any(abs(each.stamps[each.slot]) > stale for each in family)

    def start(self, limits: Limits, template: Child | None = None) -> Child:
        """Ask for a template, or for a worker of one. Does not wait for it."""
        with self.lock:
            if self._closed:
                raise Fault("load_failed", "The runtime has been closed.")
            now = monotonic()
            if template:
                template.stamps[template.slot] = -now
            others = (child for child in self._children.values() if child is not template)
            by_last_use = sorted(others, key=lambda child: -child.stamps[child.slot])
            for child in by_last_use:
                if 0 < -child.stamps[child.slot] < now - self.idle_seconds:
                    self._evict(child)
            problem = f"All {self._max_processes} processes are in use (max_processes)."
            while True:
                if self.has_room():
                    try:
                        return self._start(limits, template)
                    except OSError as error:  # out of descriptors, most likely
                        problem = f"No process could be started: {error}."
                if not any(map(self._evict, by_last_use)):
                    is_in_use = any(each is not template for each in self._children.values())
                    raise Fault("busy" if is_in_use else "load_failed", problem, may_pass=True)

    def discard(self, child: Child) -> None:
        """For the child's owner: kill it, and free its place."""
        with self.lock:
            child.close()
            if self._children.get(child.slot) is not child:
                return
            del self._children[child.slot]
            if template := child.template:
                last_used = min(abs(child.stamps[child.slot]), monotonic())
                if self._children.get(template.slot) is template:
                    child.stamps[template.slot] = min(child.stamps[template.slot], -last_used)
                if template.is_retiring:
                    self.retire(template)

    def retire(self, template: Child) -> None:
        """Discard a template and its resting workers, letting the busy ones finish."""
        with self.lock:
            template.is_retiring = True
            for worker in self._workers_of(template):
                self._evict(worker)
            if not self._workers_of(template):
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
        for child in list(self._children.values()):
            child.close()
        if self._launcher:
            self._launcher.disown()

    def _start(self, limits: Limits, template: Child | None) -> Child:
        slot = next(n for n in itertools.count() if n not in self._children)
        if template:
            start = StartWorker(next(self._ids), slot, template.id)
            child = Child(template.launcher, start, limits, template)
        else:
            if not (self._launcher and self._launcher.is_alive):
                self._launcher = LauncherLink(self._max_processes, self.idle_seconds)
            child = Child(
                self._launcher, StartTemplate(next(self._ids), slot, limits), limits, None
            )
        self._children[slot] = child
        return child

    def _workers_of(self, template: Child) -> list[Child]:
        return [child for child in self._children.values() if child.template is template]

    def _evict(self, child: Child) -> bool:
        if self._children.get(child.slot) is not child:
            return False
        if child.template:
            try:
                child.resting_in.remove(child)
            except ValueError:
                return False
        elif child.stamps[child.slot] >= 0 or self._workers_of(child):
            return False
        self.discard(child)
        return True
