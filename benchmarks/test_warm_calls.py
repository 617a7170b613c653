import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anyio.from_thread
import anyio.to_process
import pytest

import work
from timing import against, executing

SMALL = {"name": "lamp", "count": 3, "price": 19.9}


@pytest.mark.parametrize(
    ("case", "handler", "arguments", "at_least"),
    [
        ("Warm execute, back to back", work.echo, SMALL, 5),
        ("  arguments as JSON text", work.echo, json.dumps(SMALL), None),
        ("  an async handler", work.echo_async, SMALL, None),
    ],
    ids=["dict", "text", "async"],
)
def test_execute(reach, pools, race, case, handler, arguments, at_least):
    reach.tool(handler, name="echo")
    ours = executing(reach, "echo", arguments, 500)
    race(case, ours, against(pools, work.echo, SMALL, 200), at_least)


def test_execute_after_idling(reach, pools, race):
    reach.tool(work.echo)
    ours = executing(reach, "echo", SMALL, 20, pause=0.005)
    race("Warm call after 5 ms idle", ours, against(pools, work.echo, SMALL, 20, 0.005), 1.5)


def test_invoke(reach, race):
    reach.tool(work.echo)

    async def block(call):
        times = []
        for _ in range(500):
            started = time.perf_counter()
            answer = await call()
            times.append(time.perf_counter() - started)
            assert answer.get("data", answer) == SMALL
        return times

    ours = partial(reach.invoke, "echo", SMALL)
    theirs = partial(anyio.to_process.run_sync, work.echo, *SMALL.values())
    with anyio.from_thread.start_blocking_portal() as loop:
        peers = {"anyio.to_process": partial(loop.call, block, theirs)}
        race("Warm invoke, back to back", partial(loop.call, block, ours), peers, 3, rounds=30)


def test_eight_threads(reach, pools, race):
    reach.tool(work.echo, max_concurrency=8)

    def spread(block):
        started = time.perf_counter()
        calls = sum(len(each.result()) for each in [threads.submit(block) for _ in range(8)])
        return [(time.perf_counter() - started) / calls]

    with ThreadPoolExecutor(8) as threads:
        peers = against(pools, work.echo, SMALL, 100)
        peers = {name: partial(spread, block) for name, block in peers.items()}
        ours = partial(spread, executing(reach, "echo", SMALL, 500))
        race("8 threads, time per call", ours, peers, rounds=5)


def test_batch(reach, pools, race):
    reach.tool(work.echo)

    def ours():
        started = time.perf_counter()
        assert all(result.ok for result in reach.execute_many([("echo", SMALL)] * 1000))
        return [(time.perf_counter() - started) / 1000]

    race("execute_many, against single calls", ours, against(pools, work.echo, SMALL, 100))


@pytest.mark.parametrize(
    ("case", "handler", "arguments"),
    [
        ("1 MB of text each way, uncut", work.echo_text, {"text": "a line of text.\n" * 65_536}),
        ("1 MB of Chinese, uncut", work.echo_text, {"text": "杭州今天多云。" * 50_000}),
        (
            "10,000 rows each way, uncut",
            work.echo_rows,
            {"rows": [{"id": n, "name": f"row {n}", "price": n / 7} for n in range(10_000)]},
        ),
    ],
    ids=["text", "chinese", "rows"],
)
def test_large_values(reach, pools, race, case, handler, arguments):
    reach.tool(handler, name="echo", output={"max_chars": None})
    ours = executing(reach, "echo", arguments, 5)
    race(case, ours, against(pools, handler, arguments, 5), rounds=5)
