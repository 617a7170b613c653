"""Timeouts and limits really stop the work."""

import ctypes
import itertools
import mmap
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from watching import eventually, is_dead, pids_in


def burn(seconds: float):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return os.getpid()


def ignore_signals():
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    time.sleep(30)


@pytest.mark.parametrize("work", [ignore_signals, lambda: sum(itertools.repeat(1, 10**10))])
def test_a_timed_out_worker_is_dead_when_the_result_comes(run, work):
    def tool():
        print(os.getpid())
        work()

    result = run(tool, timeout_ms=200)
    assert (result["error_type"], result["retryable"]) == ("timeout", True)
    assert "200 ms" in result.text and result["elapsed_ms"] >= 200
    assert is_dead(int(result.output))


@pytest.mark.parametrize("command", ["sleep 40", "setsid sleep 40", "nohup setsid -f sleep 40"])
def test_descendants_die_with_a_timeout(run, command):
    def tool():
        subprocess.run(
            ["sh", "-c", command.replace("sleep 40", "sh -c 'echo $$; exec sleep 40'") + " &"]
        )
        time.sleep(30)

    result = run(tool, timeout_ms=700, sandbox={"subprocess": True})
    assert result["error_type"] == "timeout" and is_dead(int(result.output))


def test_a_process_left_behind_ends_with_the_call(run):
    def tool():
        return int(subprocess.check_output(["sh", "-c", "sleep 40 >/dev/null & echo $!"]))

    assert is_dead(run(tool, sandbox={"subprocess": True}).unwrap())


def test_a_child_that_signals_its_group_spares_the_worker(run):
    command = ["timeout", "0.05", "sleep", "5"]
    assert (
        run(lambda: subprocess.run(command).returncode, sandbox={"subprocess": True})["data"] == 124
    )


def test_the_override_can_only_shorten_the_timeout(reach):
    reach.tool(lambda: time.sleep(30), name="slow", timeout_ms=300)
    assert "50 ms" in reach.execute("slow", timeout_override=0.05).text
    assert "300 ms" in reach.execute("slow", timeout_override=20).text
    assert reach.execute("slow", timeout_override=0)["error_type"] == "timeout"


def test_loading_has_its_own_clock(run, write):
    source = """
        import time
        while time.process_time() < 0.8: pass
        def tool(): return 1
    """
    handler = f"{write('slow.py', source)}:tool"
    assert run(handler, timeout_ms=400, limits={"cpu_seconds": 0.2}).ok
    result = run(handler, load_timeout_ms=200)
    assert result["error_type"] == "load_failed" and "200 ms (load_timeout_ms)" in result.text


def test_queueing_has_its_own_clock(reach):
    reach.tool(
        lambda: time.sleep(0.2), name="nap", timeout_ms=600, max_concurrency=1, queue_ms=9000
    )
    with ThreadPoolExecutor(5) as threads:
        results = list(threads.map(reach.execute, ["nap"] * 5))
    assert all(result.ok for result in results)
    assert max(result["elapsed_ms"] for result in results) > 800


def test_cpu_is_counted_for_each_call(reach):
    reach.tool(burn, limits={"cpu_seconds": 0.4})
    assert len({reach.execute("burn", {"seconds": 0.2}).unwrap() for _ in range(5)}) == 1
    result = reach.execute("burn", {"seconds": 5})
    assert result["error_type"] == "resource_limit" and "0.4 s of CPU" in result.text


def test_waiting_uses_no_cpu_allowance(run):
    assert run(lambda: time.sleep(0.4), limits={"cpu_seconds": 0.1}).ok


def test_childrens_cpu_counts(run):
    def tool():
        subprocess.run(["timeout", "6", "sh", "-c", "while :; do :; done"])

    assert (
        "cpu_seconds" in run(tool, limits={"cpu_seconds": 0.3}, sandbox={"subprocess": True}).text
    )


def hoard():
    kept = [b"x" * 2**20 for _ in range(300)]
    time.sleep(5)
    return len(kept)


def shared_mapping():
    region = mmap.mmap(-1, 300 * 2**20)
    region[::4096] = b"x" * (len(region) // 4096)
    time.sleep(5)


def in_children():
    for _ in range(4):
        if not os.fork():
            kept = b"x" * 40 * 2**20
            time.sleep(5)
            os._exit(len(kept) * 0)
    time.sleep(5)


@pytest.mark.parametrize(
    "handler",
    [
        hoard,
        shared_mapping,
        in_children,
        lambda: len(bytearray(2**34)),
        lambda: len(b"x" * 110 * 2**20),
    ],
)
def test_memory_is_limited_for_the_whole_tree(run, handler):
    result = run(handler, limits={"memory_mb": 100}, sandbox={"subprocess": True})
    assert result["error_type"] == "resource_limit" and "100 MB" in result.text


def test_reserved_address_space_is_not_memory(run):
    def tool():
        import numpy

        with ThreadPoolExecutor(30) as threads:
            barrier = threading.Barrier(30)
            list(threads.map(lambda _: barrier.wait(), range(30)))
        return numpy.eye(200).dot(numpy.eye(200)).sum()

    assert run(tool, limits={"memory_mb": 200}).unwrap() == 200


def test_threads_are_limited(run):
    def tool():
        for _ in range(20):
            threading.Thread(target=time.sleep, args=[5]).start()
        time.sleep(5)

    assert "limits.processes" in run(tool, limits={"processes": 10}).text


@pytest.mark.parametrize(
    ("handler", "told"),
    [
        (lambda: ctypes.string_at(0), "SIGSEGV"),
        (lambda: os._exit(7), "code 7"),
        (lambda: os.abort(), "SIGABRT"),
    ],
)
def test_a_crash_names_its_signal(run, handler, told):
    result = run(handler)
    assert result["error_type"] == "worker_crashed" and told in result.text


def test_a_deadline_holds_while_the_application_is_stuck(reach, out):
    import asyncio

    @reach.tool(timeout_ms=300, sandbox={"write": [out]})
    def slow():
        (out / "pid").write_text(str(os.getpid()))
        time.sleep(30)

    async def main():
        reach.warm()
        call = asyncio.create_task(reach.invoke("slow"))
        while not (out / "pid").exists():
            await asyncio.sleep(0.005)
        (pid,) = pids_in(out / "pid")
        eventually(lambda: is_dead(pid))  # which blocks the loop
        return await call

    assert asyncio.run(main())["error_type"] == "timeout"
