"""A table in memory that the application and the launcher share, and no one else.

It tells the watchdog what is running, and until when, at no cost to a call. Each template and
worker has one slot.
"""

import mmap
import os


class Board:
    def __init__(self, descriptor: int, slots: int) -> None:
        column = 8 * slots
        os.ftruncate(descriptor, 3 * column + 8)
        self.slots = slots
        self._memory = mmap.mmap(descriptor, 0, trackfd=False)
        with memoryview(self._memory) as whole:
            # On the monotonic clock: a deadline while busy, minus the time since which it has
            # been idle, or zero for a spare that no call has taken.
            self.stamps = whole[:column].cast("d")
            self.loaded = whole[column : 2 * column].cast("q")
            self.sessions = whole[2 * column : 3 * column].cast("q")  # written by the launcher
            self.awake = whole[3 * column :].cast("q")  # one flag: the watchdog is ticking

    def close(self) -> None:
        for view in (self.stamps, self.loaded, self.sessions, self.awake):
            view.release()
        self._memory.close()
