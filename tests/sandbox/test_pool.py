"""Who shares a worker, and how many processes there are."""

import asyncio
import os
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anyio.to_thread
import psutil
import pytest

from reach_runtime import CallContext, ToolSpec
from watching import descendants, eventually, is_dead, pids_in

SEEN = []


def pid():
    return os.getpid()


def remember(word: str):
    SEEN.append(word)
    Path(word).touch()
    return {"globals": SEEN, "files": sorted(os.listdir()), "scratch": tempfile.gettempdir()}


@pytest.mark.parametrize(
    ("isolation", "expected"),
    [("tenant", ["a1", "a2"]), ("tool", ["a1", "b1", "a2"]), ("call", ["a2"])],
)
def test_isolation_says_who_shares_a_worker(reach, isolation, expected):
    reach.tool(remember, sandbox={"isolation": isolation})
    for word in ("a1", "b1", "a2"):
        last = reach.execute("remember", {"word": word}, CallContext(tenant_id=word[0])).unwrap()
    assert (last["globals"], last["files"]) == (expected, sorted(expected))


def test_one_tenant_cannot_reach_anothers_scratch_or_worker(reach):
    @reach.tool
    def probe(code: str):
        return eval(code)

    def call(tenant, code):
        return reach.execute("probe", {"code": code}, CallContext(tenant_id=tenant))

    scratch, worker = call(
        "a", "[open('f', 'w').close() or __import__('os').getcwd(), __import__('os').getpid()]"
    )["data"]
    for code in (f"open('{scratch}/f').read()", f"__import__('os').kill({worker}, 0)"):
        assert call("a", code).ok
        assert call("b", code)["error_type"] == "sandbox_denied"


def test_a_call_finds_its_folder_and_variables_as_they_were(reach):
    @reach.tool
    def meddle():
        before = [os.getcwd(), dict(os.environ), os.getpid()]
        os.chdir("/")
        os.environ["LEFT"] = "behind"
        return before

    assert reach.execute("meddle").unwrap() == reach.execute("meddle").unwrap()


def leave_thread():
    threading.Thread(target=time.sleep, args=[30]).start()
    return os.getpid()


async def leave_task():
    SEEN.append(asyncio.create_task(asyncio.sleep(30)))
    return os.getpid()


@pytest.mark.parametrize("handler", [leave_thread, leave_task])
def test_a_worker_with_work_left_running_is_retired(run, handler):
    assert is_dead(run(handler).unwrap())


def test_idle_executor_threads_do_not_cost_a_worker(reach):
    @reach.tool
    async def in_thread():
        await anyio.to_thread.run_sync(os.getpid)
        return await asyncio.to_thread(os.getpid)

    assert len({reach.execute("in_thread").unwrap() for _ in range(5)}) == 1


def test_registering_starts_no_process(reach):
    before = descendants()
    for number in range(500):
        reach.register(ToolSpec(f"tool_{number}", handler=remember))
    assert len(reach.tools_schema_for_llm()) == 500
    assert descendants() <= before


def test_a_tool_in_use_keeps_a_spare(reach):
    reach.tool(pid)
    template = psutil.Process(reach.execute("pid").unwrap()).parent()
    eventually(lambda: len(template.children()) == 2)


def test_the_least_recently_used_processes_make_room(make_reach):
    before = descendants()
    reach = make_reach(max_processes=6)
    for name in "abcdefgh":
        reach.tool(pid, name=name)
    favourite = reach.execute("a").unwrap()
    for name in "bcdefgh":
        assert reach.execute(name).ok and reach.execute("a").unwrap() == favourite
    eventually(lambda: len(descendants() - before) <= 6 + 1)


def test_a_full_pool_refuses_a_single_call_but_not_a_batch(make_reach, out):
    reach = make_reach(max_processes=2)

    @reach.tool(sandbox={"write": [out]})
    def hold():
        (out / "pid").write_text("1")
        time.sleep(0.5)

    reach.tool(pid)
    with ThreadPoolExecutor() as threads:
        held = threads.submit(reach.execute, "hold")
        pids_in(out / "pid")
        assert "max_processes" in reach.execute("pid").text
        assert all(each.ok for each in reach.execute_many([("pid", {}), ("hold", {})] * 2))
        assert held.result().ok


def test_idle_tools_give_their_processes_back(make_reach):
    reach = make_reach(idle_seconds=0.1)
    reach.tool(pid)
    worker = psutil.Process(reach.execute("pid").unwrap())
    launcher = worker.parent().parent()
    eventually(lambda: not launcher.children())
    assert reach.execute("pid").unwrap() != worker.pid


def test_replacing_a_tool_lets_its_call_finish_and_retires_its_processes(reach, out):
    def old():
        (out / "pids").write_text(f"{os.getpid()} {os.getppid()}")
        eventually(lambda: (out / "go").exists())
        return "old"

    reach.tool(old, name="tool", sandbox={"write": [out]})
    with ThreadPoolExecutor() as threads:
        running = threads.submit(reach.execute, "tool")
        pids = pids_in(out / "pids")
        reach.register(ToolSpec("tool", handler=pid), replace=True)
        new = reach.execute("tool").unwrap()
        (out / "go").touch()
        assert running.result().unwrap() == "old"
    reach.unregister("tool")
    eventually(lambda: all(map(is_dead, [*pids, new])))
    assert reach.execute("tool")["error_type"] == "unknown_tool"


@pytest.mark.parametrize("generation", [0, 1, 2], ids=["worker", "template", "launcher"])
def test_a_process_killed_between_calls_costs_no_call(reach, generation):
    reach.tool(lambda: [os.getpid(), os.getcwd()], name="where")
    worker, scratch = reach.execute("where").unwrap()
    victim = [psutil.Process(worker), *psutil.Process(worker).parents()][generation]
    victim.kill()
    eventually(lambda: is_dead(worker))
    assert reach.execute("where").ok
    eventually(lambda: not os.path.exists(scratch))


@pytest.mark.parametrize("generation", [0, 1, 2], ids=["worker", "template", "launcher"])
def test_a_process_killed_in_mid_call_leaves_nothing_running(reach, out, generation):
    @reach.tool(sandbox={"write": [out], "subprocess": True})
    def wait():
        import subprocess

        child = subprocess.Popen(["sleep", "40"])
        (out / "pids").write_text(f"{os.getpid()} {child.pid}")
        child.wait()

    with ThreadPoolExecutor() as threads:
        running = threads.submit(reach.execute, "wait")
        worker, child = pids_in(out / "pids")
        [psutil.Process(worker), *psutil.Process(worker).parents()][generation].kill()
        result = running.result()
    assert result["error_type"] == "worker_crashed"
    assert (result["outcome_unknown"], result["retryable"]) == (True, False)
    eventually(lambda: is_dead(worker) and is_dead(child))


def test_one_workers_death_touches_no_other_call(reach):
    @reach.tool(timeout_ms=5000, max_concurrency=4)
    def echo(text: str, seconds: float = 0):
        time.sleep(seconds)
        if text == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        return text

    def racing(_):
        return reach.execute("echo", {"text": "a", "seconds": 0.01}, timeout_override=0.0102)

    def healthy(number):
        text = str(number) * (number % 3 * 100_000 + 1)
        return reach.execute("echo", {"text": text}).unwrap() == text

    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two, ThreadPoolExecutor(2) as rest:
        raced = one.map(racing, range(100))
        died = two.map(reach.execute, ["echo"] * 50, [{"text": "die"}] * 50)
        assert all(rest.map(healthy, range(400)))
        assert {result.get("error_type") for result in raced} <= {None, "timeout"}
        assert {result["error_type"] for result in died} == {"worker_crashed"}
