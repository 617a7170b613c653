"""Every way of giving a handler."""

import asyncio
import functools
import os
import random
import sqlite3
import sys
import threading
from typing import TYPE_CHECKING

import pytest

from reach_runtime import CallContext, ConfigError, ToolSpec

if TYPE_CHECKING:
    from sqlite3 import Connection

RATE = 3
CLIENT = threading.Lock()


@functools.lru_cache
def cached(n):
    return n * RATE if n < 3 else cached(n - 1)


def scale(n: int, by: int = 1):
    return cached(n) * by


async def scale_async(n: int):
    await asyncio.to_thread(__import__("time").sleep, 0.02)
    return n * RATE


class Scaler:
    def __init__(self, by):
        self.by = by

    def scale(self, n: int):
        return n * self.factor

    async def __call__(self, n: int):
        return n * self.by

    @functools.cached_property
    def factor(self):
        return self.by


def closure(by):
    return lambda n: n * by


@pytest.mark.parametrize(
    "handler",
    [
        scale,
        scale_async,
        closure(3),
        functools.partial(scale, by=1),
        Scaler(3).scale,
        Scaler(3),
        lambda n: scale_async(n),
        lambda n: asyncio.run(scale_async(n)),
        lambda n, /: n * 3,
        cached,
    ],
)
def test_any_callable_is_a_handler(run, handler):
    assert run(handler, {"n": 2}).unwrap() == 6


def test_generators_are_collected(run):
    def rows():
        row = {}
        for row["n"] in range(2):
            yield row

    async def later():
        yield 1
        await asyncio.sleep(0)
        yield 2

    assert run(rows).unwrap() == [{"n": 0}, {"n": 1}]
    assert run(later).unwrap() == [1, 2]
    assert run(lambda: (each for each in ())).unwrap() == []


def test_a_partials_bound_values_are_neither_shown_nor_the_models_to_set(reach):
    def search(query: str, key: str, **more):
        return key

    reach.tool(functools.partial(search, key="made-up-key"), name="search")
    assert "made-up-key" not in str(reach.tools_schema_for_llm())
    assert reach.execute("search", {"query": "q", "key": "x"})["error_type"] == "invalid_arguments"


def test_changes_to_globals_never_come_back(run):
    def bump():
        global RATE
        RATE += 1
        return RATE

    assert (run(bump).unwrap(), RATE) == (4, 3)


def test_a_global_that_cannot_travel_is_named(run):
    result = run(lambda: CLIENT.locked())
    assert result["error_type"] == "load_failed"
    assert "CLIENT" in result.text and "setup=" in result.text


APPLICATION = """
from reach_runtime import AgentReach
open("runs.txt", "a").write("ran\\n")
reach = AgentReach()
BONUS = 1
@reach.tool
def add(a: int, b: int) -> int:
    return a + b + BONUS
print(reach.execute("add", {"a": 1, "b": 2}).unwrap())
"""


@pytest.mark.parametrize("name", ["app.py", "app-with-no-suffix", "-c"])
def test_an_unguarded_script_is_never_run_again(python, write, tmp_path, name):
    assert python(*(["-c", APPLICATION] if name == "-c" else [write(name, APPLICATION)])) == "4"
    assert (tmp_path / "runs.txt").read_text() == "ran\n"


def test_the_applications_modules_travel_by_value_and_only_as_far_as_they_are_used(python, write):
    write(".env", "made-up-secret")
    write("shop/__init__.py", "")
    write(
        "shop/settings.py",
        "import threading\nSECRET = open('.env').read()\nVAT = 2\nLOCK = threading.Lock()",
    )
    write("shop/lazy.py", "EXTRA = 100")
    write(
        "shop/tools.py",
        """
        import shop.settings
        def gross(net: int):
            from shop.lazy import EXTRA
            return [net * shop.settings.VAT + EXTRA, "SECRET" in vars(shop.settings)]
        """,
    )
    application = """
        from reach_runtime import AgentReach
        from shop.tools import gross
        reach = AgentReach()
        reach.tool(gross)
        print(reach.execute("gross", {"net": 5}).unwrap())
    """
    assert python(write("app.py", application)) == "[110, False]"


def test_rerunning_a_notebook_cell_replaces_its_tool(reach):
    notebook = {"__name__": "__main__", "reach": reach}
    for answer in (1, 2):
        exec(f"@reach.tool\ndef answer(): return {answer}", notebook)
        assert reach.execute("answer").unwrap() == answer
    with pytest.raises(ConfigError, match="already a tool named answer"):
        reach.tool(lambda: 3, name="answer")


def test_a_string_handler_is_never_imported_by_the_application(reach, write):
    write("plugin/sibling.py", "FACTOR = 2")
    file = write(
        "plugin/stranger.py",
        '''
        import datetime, sibling
        def double(day: datetime.date, n: int = 1):
            """Double it."""
            return [day.year, n * sibling.FACTOR]
        ''',
    )
    reach.register(ToolSpec("double", handler=f"{file}:double"))
    (definition,) = reach.tools_schema_for_llm()
    assert definition["function"]["description"] == "Double it."
    assert definition["function"]["parameters"]["required"] == ["day"]
    assert reach.execute("double", {"day": "2026-01-02", "n": "4"}).unwrap() == [2026, 8]
    assert not {"stranger", "sibling"} & sys.modules.keys()


def test_string_handlers_in_packages_and_libraries(run, write, tmp_path, monkeypatch):
    write("kit/__init__.py", "")
    write("kit/base.py", "VALUE = 7")
    file = write("kit/tool.py", "from .base import VALUE\ndef get(): return VALUE")
    assert run(f"{file}:get").unwrap() == 7
    monkeypatch.syspath_prepend(tmp_path)
    assert run("kit.tool:get").unwrap() == 7
    assert run("textwrap:shorten", {"text": "a b c d e f", "width": 9}).unwrap() == "a b [...]"


def test_a_file_may_share_its_name_with_a_standard_module(run, write):
    file = write(
        "calendar.py", "import calendar\ndef leap(year: int): return calendar.isleap(year)"
    )
    assert run(f"{file}:leap", {"year": 2028}).unwrap() is True


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("raise RuntimeError('no database')", "RuntimeError: no database"),
        ("def other(): pass", "no attribute 'tool'"),
        ("def tool(:", "SyntaxError"),
        ("import os; os._exit(3)", "exited with code 3"),
    ],
)
def test_a_handler_that_cannot_be_loaded_says_why(reach, write, source, told):
    reach.register(ToolSpec("tool", handler=f"{write('broken.py', source)}:tool"))
    result = reach.execute("tool")
    assert result["error_type"] == "load_failed" and told in result.text
    with pytest.raises(ConfigError, match=told):
        reach.warm()
    assert reach.tools_schema_for_llm() == []


def test_a_failing_import_is_not_retried_for_every_call(reach, write, out):
    file = write("code/broken.py", f"open('{out}/loads', 'a').write('x')\nraise ValueError")
    reach.tool(f"{file}:tool", name="tool", parameters={}, sandbox={"write": [out]})
    assert {reach.execute("tool")["error_type"] for _ in range(200)} == {"load_failed"}
    assert len((out / "loads").read_text()) < 10
    file.write_text("def tool(): return 1")
    reach.warm()
    assert reach.execute("tool").ok


def test_setup_builds_clients_once_per_worker(reach):
    def connect():
        database = sqlite3.connect(":memory:")
        database.execute("create table calls (n)")
        return database

    @reach.tool(setup={"db": connect})
    def count(db: Connection, n: int):
        db.execute("insert into calls values (?)", [n])
        return db.execute("select count(*) from calls").fetchone()[0]

    assert [reach.execute("count", {"n": 0}).unwrap() for _ in range(3)] == [1, 2, 3]
    assert list(reach.tools_schema_for_llm()[0]["function"]["parameters"]["properties"]) == ["n"]
    assert reach.execute("count", {"n": 0, "db": 1})["error_type"] == "invalid_arguments"


def test_async_setup_shares_the_handlers_loop(run):
    async def connect():
        return asyncio.get_running_loop()

    async def same_loop(client):
        return client is asyncio.get_running_loop()

    assert run(same_loop, setup={"client": connect}).unwrap() is True


def test_failing_setup_is_a_load_failure(run):
    result = run(lambda db: 1, setup={"db": lambda: 1 / 0})
    assert result["error_type"] == "load_failed" and "ZeroDivisionError" in result.text


def test_a_handler_gets_the_context_by_declaring_it(reach):
    @reach.tool
    def who(context: CallContext):
        return context

    result = reach.execute("who", context=CallContext(user_id="u1", roles=["support"]))
    told = result.unwrap()
    assert (told["user_id"], told["roles"], told["trace_id"]) == (
        "u1",
        ["support"],
        result["trace_id"],
    )
    assert reach.execute("who", {"context": {"user_id": "x"}})["error_type"] == "invalid_arguments"


def test_a_module_that_starts_a_thread_is_loaded_in_each_worker(run, write):
    source = """
        import threading
        helper = threading.Thread(target=threading.Event().wait, daemon=True)
        helper.start()
        def tool(): return helper.is_alive()
    """
    assert run(f"{write('threads.py', source)}:tool").unwrap() is True


def test_a_module_that_holds_a_file_open_is_loaded_in_each_worker(reach, write):
    file = write("holder.py", "held = open(__file__)\ndef tool(): return held.read(4)")
    reach.tool(f"{file}:tool", name="tool", sandbox={"isolation": "call"})
    assert [reach.execute("tool").unwrap() for _ in range(3)] == ["held"] * 3


def test_workers_do_not_repeat_each_others_random_numbers(reach):
    import numpy

    own, generator = random.Random(), numpy.random.default_rng()

    @reach.tool(sandbox={"isolation": "call"})
    def draw():
        return [random.random(), own.random(), numpy.random.random(), generator.random()]

    assert len({number for _ in range(3) for number in reach.execute("draw").unwrap()}) == 12


def test_a_worker_imports_little(run):
    def imported(n: float):
        from reach_runtime import ToolError  # noqa: F401

        return list(sys.modules)

    heavy = {"pydantic", "jsonschema", "jsonschema_rs", "anyio", "asyncio", "reach_policies"}
    assert not heavy & set(run(imported, {"n": 1}).unwrap())


def test_the_environment_is_the_workers_even_when_a_handler_holds_it(run, monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "secret")
    environ = os.environ
    assert run(lambda: environ.get("MADE_UP_TOKEN")).unwrap() is None
