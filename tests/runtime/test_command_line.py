import json
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def command(write, tmp_path):
    write(
        "tools.py",
        """
        import time
        def add(a: int, b: int):
            print("adding")
            return a + b
        def nap(): time.sleep(0.02)
        """,
    )
    write("policy.yaml", "defaults:\n  max_concurrency: 5\ntools:\n  nap: {timeout_ms: 1}\n")

    def run(*arguments, stdin=""):
        program = Path(sys.executable).with_name("reach")
        return subprocess.run(
            [program, *arguments], cwd=tmp_path, input=stdin, capture_output=True, text=True
        )

    return run


def test_run_prints_only_the_result(command):
    done = command("run", "tools.py:add", '{"a": 1, "b": 2}')
    assert (done.returncode, json.loads(done.stdout)["data"], done.stderr.strip()) == (
        0,
        3,
        "adding",
    )
    assert (
        json.loads(command("run", "tools:add", "-", stdin='{"a": 2, "b": 2}').stdout)["data"] == 4
    )


def test_run_tells_a_failed_call_from_a_mistake_in_set_up(command):
    failed = command("run", "tools.py:nap", "--policy", "policy.yaml")
    assert (failed.returncode, json.loads(failed.stdout)["error_type"]) == (1, "timeout")
    for arguments in (["tools.py:nap", "--policy", "absent.yaml"], ["add"], ["absent.py:add"]):
        mistaken = command("run", *arguments)
        assert mistaken.returncode == 2 and "Traceback" not in mistaken.stderr


def test_check_shows_each_value_and_where_it_came_from(command, write):
    write(
        "specs.py",
        "from reach_runtime import ToolSpec\nRATE = 2\n"
        "spec = ToolSpec('rate', handler=lambda: RATE)",
    )
    write(
        "config.yaml",
        "policy: policy.yaml\nmodules: [specs.py]\n"
        "tools:\n- name: add\n  handler: tools.py:add\n  queue_ms: 9",
    )
    done = command("check", "--config", "config.yaml")
    assert done.returncode == 0
    for line in (
        r"max_concurrency +5 +\S*policy.yaml:2",
        r"queue_ms +9 +config.yaml:6",
        r"idempotent +false +built-in",
    ):
        assert re.search(line, done.stdout)
    assert (
        re.search(r"carries a copy of: \S*RATE", done.stdout)
        and "'nap' matches no tool" in done.stdout
    )
    assert json.loads(command("run", "rate", "--config", "config.yaml").stdout)["data"] == 2


def test_check_takes_a_policy_by_itself(command):
    report = json.loads(command("check", "--policy", "policy.yaml", "--json").stdout)
    assert report["tools"]["nap"]["policy"]["timeout_ms"] == {"value": 1, "origin": "policy.yaml:4"}


def test_check_fails_on_a_handler_that_cannot_load(command):
    done = command("check", "tools.py:absent")
    assert done.returncode == 2 and "load_failed" in done.stdout


def test_bench_separates_the_handler_from_the_overhead(command):
    figures = json.loads(command("bench", "tools.py:nap", "--calls", "5", "--json").stdout)
    assert figures["calls"] == 5 and figures["overhead_us"]["median"] > 0
    assert figures["call_us"]["median"] > figures["handler_us"]["median"] >= 20_000
    assert "overhead" in command("bench", "tools.py:add", '{"a": 1, "b": 2}').stdout
    assert command("bench", "tools.py:add").returncode == 1


def test_the_demo_shows_each_outcome(python):
    shown = python(Path(__file__).parents[2] / "examples/demo/run.py")
    assert re.findall(r"^  (\w+) in ", shown, re.MULTILINE) == [
        *(
            "success",
            "success",
            "timeout",
            "resource_limit",
            "worker_crashed",
            "sandbox_denied",
            "success",
        )
    ]
    assert '"east":"467.00"' in shown and "Bad Gateway" in shown and "<" not in shown


def test_the_readmes_example_runs(python):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    assert python("-c", re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]) == "5.5"
