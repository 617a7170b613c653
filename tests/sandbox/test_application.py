"""The runtime inside real applications: threads, loops, forks, Ctrl-C and SIGKILL."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import trio

from reach_runtime import AgentReach, ConfigError
from watching import descendants, eventually, is_dead, pids_in

BUSY_APPLICATION = """
    import os, subprocess, sys, time
    from reach_runtime import AgentReach
    reach = AgentReach()
    out = os.path.abspath("out")

    @reach.tool(sandbox={"write": [out], "subprocess": True}, max_concurrency=1, timeout_ms=60_000)
    def work(busy: bool):
        open("scratch-file", "w").close()
        if busy:
            child = subprocess.Popen(["sleep", "40"])
            with open(f"{out}/pids", "a") as file:
                file.write(f"{os.getpid()} {child.pid} ")
            sum(range(10**10))

    reach.tool(lambda: 1, name="idle")
    reach.execute("idle")
    try:
        reach.execute_many([("work", {"busy": True})] * 4)
    except KeyboardInterrupt:
        worker = open(f"{out}/pids").read().split()[0]
        print(os.path.exists(f"/proc/{worker}"), reach.execute("work", {"busy": False}).ok)
"""


@pytest.fixture
def application(write, tmp_path, out):
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen(
        [sys.executable, write("code/app.py", BUSY_APPLICATION)],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path / "tmp")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            pids_in(out / "pids")
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_a_killed_application(application, tmp_path, number):
    family = psutil.Process(application.pid).children(recursive=True)
    assert len(family) >= 6 and list(tmp_path.glob("tmp/**/scratch-file"))
    os.killpg(application.pid, number)
    eventually(lambda: all(is_dead(each.pid) for each in family))
    assert not list((tmp_path / "tmp").iterdir())


def test_ctrl_c_kills_the_running_call_and_drops_the_queue(application, tmp_path, out):
    os.killpg(application.pid, signal.SIGINT)
    assert application.communicate(timeout=30)[0] == "False True\n"
    assert len(pids_in(out / "pids")) == 2
    assert not list((tmp_path / "tmp").iterdir())  # at exit, without close()


def test_interrupts_at_any_moment_leak_no_place_in_the_gate_or_pool(python, write):
    application = """
        import random, signal
        from reach_runtime import AgentReach
        reach = AgentReach(max_processes=4)
        reach.tool(lambda n: n, name="echo", max_concurrency=1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        random.seed(1)
        def call_until_interrupted():
            signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.002))
            for n in range(100_000):
                assert reach.execute("echo", {"n": n}).unwrap() == n
        for _ in range(300):
            assert reach.execute("echo", {"n": -1}).unwrap() == -1
            try:
                call_until_interrupted()
            except KeyboardInterrupt:
                pass
        print("done")
    """
    assert python(write("app.py", application)) == "done"


def test_a_prefork_server_gets_a_pool_in_each_process(python, write):
    application = """
        import os, sys
        from reach_runtime import AgentReach
        reach = AgentReach()
        reach.tool(lambda: os.getpid(), name="pid")
        ours = reach.execute("pid").unwrap()
        reader, writer = os.pipe()
        if not os.fork():
            result = reach.execute("pid")
            os.write(writer, f"{result.unwrap()} {result['trace_id']}".encode())
            sys.exit()
        assert os.wait()[1] == 0
        theirs, trace = os.read(reader, 100).decode().split()
        again = reach.execute("pid")
        print(int(theirs) != ours, again.unwrap() == ours, end=" ")
        print(again["trace_id"] != trace, os.path.exists(f"/proc/{theirs}"))
    """
    assert python("-W", "error", write("app.py", application)) == "True True True False"


def test_workers_outlive_the_thread_that_started_them(reach):
    reach.tool(lambda: os.getpid(), name="pid")
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(reach.execute, "pid").result().unwrap()
    assert reach.execute("pid").unwrap() == first


def test_threads_and_several_loops_share_one_runtime(reach):
    reach.tool(lambda n: n, name="echo", queue_ms=60_000)

    async def many(base):
        return [(await reach.invoke("echo", {"n": base + n})).unwrap() for n in range(300)]

    def caller(base):
        if base % 3 == 0:
            return [reach.execute("echo", {"n": base + n}).unwrap() for n in range(300)]
        return asyncio.run(many(base)) if base % 3 == 1 else trio.run(many, base)

    with ThreadPoolExecutor(12) as threads:
        bases = range(0, 12_000, 1000)
        assert list(threads.map(caller, bases)) == [list(range(n, n + 300)) for n in bases]


@pytest.fixture
def waiting_tool(reach, out):
    @reach.tool(sandbox={"write": [out]}, max_concurrency=1, queue_ms=60_000)
    def wait(seconds: float):
        with open(out / "pids", "a") as file:
            file.write(f"{os.getpid()} ")
        time.sleep(seconds)


def test_cancelling_stops_the_work_and_frees_the_gate(reach, waiting_tool, out):
    async def main():
        calls = [asyncio.create_task(reach.invoke("wait", {"seconds": 30})) for _ in range(20)]
        await asyncio.to_thread(pids_in, out / "pids")
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
        assert all(call.cancelled() for call in calls)
        (worker,) = pids_in(out / "pids")  # those in the queue never started
        assert is_dead(worker)
        return await reach.invoke("wait", {"seconds": 0})

    assert asyncio.run(main()).ok


@pytest.mark.parametrize("batch", [False, True])
def test_cancelling_under_trio(reach, waiting_tool, out, batch):
    call = ("wait", {"seconds": 30})

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(
                *((reach.invoke_many, [call] * 3) if batch else (reach.invoke, *call))
            )
            await trio.to_thread.run_sync(pids_in, out / "pids")
            nursery.cancel_scope.cancel()

    trio.run(main)
    (worker,) = pids_in(out / "pids")
    assert is_dead(worker) and reach.execute("wait", {"seconds": 0}).ok


def test_a_run_of_warm_calls_lets_other_tasks_run(reach):
    reach.tool(lambda: 1, name="one")

    async def main():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.5):
                for _ in range(10**6):
                    await reach.invoke("one")

    asyncio.run(main())


def test_a_blocked_loop_costs_no_call(reach):
    reach.tool(lambda: [time.sleep(0.05), os.getpid()][1], name="nap", timeout_ms=400)

    async def main():
        worker = (await reach.invoke("nap")).unwrap()
        call = asyncio.create_task(reach.invoke("nap"))
        await asyncio.sleep(0.01)
        eventually(lambda: is_dead(worker))  # the launcher ends it, past its deadline
        return [(await call).ok, (await reach.invoke("nap")).ok]

    assert asyncio.run(main()) == [True, True]


def test_a_blocking_call_never_waits_for_ever_on_its_own_loop(reach):
    reach.tool(lambda: 1, name="cold")
    reach.tool(lambda: time.sleep(0.2), name="narrow", max_concurrency=1)

    async def main():
        calls = asyncio.gather(reach.invoke("cold"), reach.invoke("narrow"))
        await asyncio.sleep(0.001)
        assert reach.execute("cold").ok
        assert reach.execute_many([("narrow", {})])[0]["error_type"] == "busy"
        assert all(result.ok for result in await calls)

    asyncio.run(main())


def test_an_application_short_of_descriptors_or_without_stderr(python, write):
    application = """
        import asyncio, os, resource, time
        from reach_runtime import AgentReach
        os.close(2)
        reach = AgentReach(max_processes=100)
        for n in range(20):
            reach.tool(lambda: time.sleep(0.01), name=f"t{n}")
        resource.setrlimit(resource.RLIMIT_NOFILE, (50, 1000))
        print(all(reach.execute(f"t{n}").ok for n in range(20)))
        async def main():
            await reach.invoke("t0")
            try:
                for _ in range(50):
                    os.dup(1)
            except OSError:
                print((await reach.invoke("t0")).ok)
        asyncio.run(main())
    """
    assert python(write("app.py", application)) == "True\nTrue"


def test_closing_ends_calls_and_gives_everything_back(out):
    processes, descriptors = descendants(), psutil.Process().num_fds()
    with ThreadPoolExecutor() as threads, AgentReach() as reach:
        reach.tool(lambda: os.getcwd(), name="where")
        scratch = reach.execute("where").unwrap()
        reach.tool(
            lambda: [(out / "pid").write_text("1"), time.sleep(30)],
            name="slow",
            sandbox={"write": [out]},
        )
        running = threads.submit(reach.execute, "slow")
        pids_in(out / "pid")
    assert running.result()["error_type"] == "worker_crashed"
    assert descendants() <= processes and psutil.Process().num_fds() <= descriptors
    assert not os.path.exists(scratch)
    with pytest.raises(ConfigError, match="closed"):
        reach.execute("where")
