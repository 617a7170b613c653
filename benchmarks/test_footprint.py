import subprocess
import sys
import time

import psutil
import pytest

APPLICATION = """
import sys
from reach_runtime import AgentReach

reach = AgentReach()
reach.tool(lambda n: n + 1, name="step")
assert all(reach.execute("step", {"n": n}).ok for n in range(1000))
print("warm", flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def application():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", APPLICATION], **pipes) as process:
        assert process.stdout.readline() == b"warm\n"
        yield psutil.Process(process.pid)


def test_idle_cpu(application, figure):
    processes = [application, *application.children(recursive=True)]

    def seconds():
        return sum(time.clock_gettime(~each.pid << 3 | 2) for each in processes)  # its CPU clock

    before = seconds()
    time.sleep(5)
    figure("Idle CPU, the application included", (seconds() - before) / 5 * 100, "%", under=0.5)


def test_memory_of_a_small_tool(application, figure):
    (launcher,) = application.children()
    megabytes = sum(each.memory_full_info().pss for each in launcher.children(recursive=True)) / 1e6
    figure("A small warm tool: template, worker, spare", megabytes, "MB PSS", under=20)
    figure(
        "  the launcher, shared by all tools",
        launcher.memory_full_info().pss / 1e6,
        "MB PSS",
        under=20,
    )
