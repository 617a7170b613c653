"""Each round times every contender in turn, so that all of them meet the same machine."""

import multiprocessing
import statistics
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import loky
import pebble
import pytest

from reach_runtime import AgentReach

ROWS = []


@pytest.fixture
def reach():
    with AgentReach() as runtime:
        yield runtime


@pytest.fixture(scope="module")
def pools():
    """Every plain pool, with one worker and with two, as a function that makes one call."""
    with ExitStack() as stack:
        calls = {}
        for size in (1, 2):
            plain = stack.enter_context(multiprocessing.Pool(size))
            calls[f"multiprocessing.Pool({size})"] = plain.apply
            scheduler = stack.enter_context(pebble.ProcessPool(size))
            calls[f"pebble({size})"] = lambda f, args, p=scheduler: p.schedule(f, args).result()
            for name, kind in (
                ("ProcessPoolExecutor", ProcessPoolExecutor),
                ("loky", loky.ProcessPoolExecutor),
            ):
                pool = stack.enter_context(kind(size))
                calls[f"{name}({size})"] = lambda f, args, p=pool: p.submit(f, *args).result()
        yield calls


@pytest.fixture
def race(benchmark):
    """Contenders are functions that return a list of times. The fastest peer's median counts."""

    def run(case, ours, peers, at_least=None, rounds=10):
        samples = {name: [] for name in ("reach", *peers)}

        def peers_turn():
            for name, peer in peers.items():
                samples[name] += peer()

        for contender in (ours, *peers.values()):
            contender()  # to warm up
        benchmark.pedantic(lambda: samples["reach"].extend(ours()), setup=peers_turn, rounds=rounds)
        medians = {name: statistics.median(times) * 1e6 for name, times in samples.items()}
        benchmark.extra_info["median_us"] = medians
        best = min(peers, key=medians.get)
        ratio = medians[best] / medians["reach"]
        target = f"{at_least}x" if at_least else ""
        ROWS.append(
            (
                case,
                f"{medians['reach']:,.1f} µs",
                f"{best} {medians[best]:,.0f} µs",
                f"{ratio:.1f}x",
                target,
            )
        )
        assert at_least is None or ratio >= at_least

    return run


@pytest.fixture
def figure():
    """Record a figure that has a ceiling instead of a peer."""

    def record(case, value, unit, under):
        ROWS.append((case, f"{value:,.2f} {unit}", "", "", f"under {under}"))
        assert value < under

    return record


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    table = [("Case", "Reach", "Fastest peer", "Ratio", "Target"), *ROWS]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    terminalreporter.section("medians, with the default policy on")
    for row in table:
        terminalreporter.line("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
