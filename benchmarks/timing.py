import time
from functools import partial


def timed(call, count, pause=0.0):
    """A contender that makes `count` calls, and gives the time of each."""

    def block():
        times = []
        for _ in range(count):
            if pause:
                time.sleep(pause)
            started = time.perf_counter()
            call()
            times.append(time.perf_counter() - started)
        return times

    return block


def against(pools, function, arguments, count, pause=0.0):
    values = tuple(arguments.values())
    return {
        name: timed(partial(call, function, values), count, pause) for name, call in pools.items()
    }


def succeeding(reach, name, arguments):
    """One call, which fails the benchmark if it was only quick because it failed."""

    def call():
        assert reach.execute(name, arguments)["status"] == "success"

    return call
