import time
from functools import partial


def timed(call, count, pause=0.0, check=lambda _: True):
    """A contender that makes `count` calls, and gives the time of each."""

    def block():
        times = []
        for _ in range(count):
            if pause:
                time.sleep(pause)
            started = time.perf_counter()
            answer = call()
            times.append(time.perf_counter() - started)
            assert check(answer)
        return times

    return block


def against(pools, function, arguments, count, pause=0.0):
    values = tuple(arguments.values())
    return {
        name: timed(partial(call, function, values), count, pause) for name, call in pools.items()
    }


def executing(reach, name, arguments, count, pause=0.0):
    """Our contender, which fails the benchmark if it was only quick because it failed."""
    return timed(partial(reach.execute, name, arguments), count, pause, lambda result: result.ok)
