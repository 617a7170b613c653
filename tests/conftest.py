import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from reach_runtime import AgentReach, ToolSpec

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture
def make_reach():
    with ExitStack() as stack:
        yield lambda *policy, **options: stack.enter_context(AgentReach(*policy, **options))


@pytest.fixture
def reach(make_reach):
    return make_reach()


@pytest.fixture(scope="module")
def shared_reach():
    with AgentReach() as runtime:
        yield runtime


@pytest.fixture
def run(shared_reach):
    """Register a handler under some policy keys, and call it once."""

    def call(handler, arguments=None, **options):
        shared_reach.register(ToolSpec.of(handler, {"name": "tool", **options}), replace=True)
        return shared_reach.execute("tool", arguments)

    return call


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write_file


@pytest.fixture
def out(tmp_path):
    """A folder to grant, where a handler can leave a sign that it ran."""
    folder = tmp_path / "out"
    folder.mkdir()
    return folder


@pytest.fixture
def python(tmp_path):
    """Run another application to its end, and give what it printed."""

    def run_python(*arguments):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run_python


@pytest.fixture
def public_data():
    folder = Path(__file__).resolve().parents[2] / "shared/data"
    if not folder.exists():
        pytest.skip(f"no public data in {folder}")
    return folder
