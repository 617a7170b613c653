"""Wait for things that other processes do."""

import time

import psutil


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def is_dead(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def pids_in(path):
    """The pids that a handler writes to a file when it has started."""
    return [int(each) for each in eventually(lambda: path.exists() and path.read_text()).split()]


def descendants():
    return {each.pid for each in psutil.Process().children(recursive=True)}
