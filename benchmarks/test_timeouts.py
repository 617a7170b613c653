"""A handler that will not stop, against pebble with one worker, as the one caller needs."""

import time

import pebble
import pytest

import work

TIMEOUT = 0.05


@pytest.mark.parametrize(
    ("part", "case"), [(0, "Timeout overshoot"), (1, "The next call after it")]
)
def test_timeout(reach, race, part, case):
    reach.tool(work.busy, timeout_ms=TIMEOUT * 1000)

    def measure(times_out, answers):
        answers()
        time.sleep(0.037)  # out of step with anyone's polling
        started = time.perf_counter()
        times_out()
        stopped = time.perf_counter()
        answers()
        return [(stopped - started - TIMEOUT, time.perf_counter() - stopped)[part]]

    def ours_times_out():
        assert reach.execute("busy", {"seconds": 5})["error_type"] == "timeout"

    def pebble_times_out():
        with pytest.raises(TimeoutError):
            pool.schedule(work.busy, [5], timeout=TIMEOUT).result()

    def ours():
        return measure(ours_times_out, lambda: reach.execute("busy", {"seconds": 0}).unwrap())

    def theirs():
        return measure(pebble_times_out, lambda: pool.schedule(work.busy, [0]).result())

    with pebble.ProcessPool(1) as pool:
        race(case, ours, {"pebble(1)": theirs}, at_least=10, rounds=20)
