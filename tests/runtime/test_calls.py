"""The result's shape, and the policy acting on whole calls."""

import asyncio
import json
import os
import pickle
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reach_runtime import CallContext, ToolError
from watching import eventually, pids_in

QUICK_RETRY = {"max_attempts": 3, "backoff_ms": 30}


def test_the_shape_of_a_success_and_of_a_failure(reach):
    @reach.tool(timeout_ms=500, idempotent=True)
    def order_total(prices: list[float], coupon: str | None = None) -> float:
        return sum(prices)

    result = reach.execute("order_total", '{"prices": [2, 3.5]}')
    assert json.loads(json.dumps(result)) == {
        "status": "success",
        "data": 5.5,
        "truncated": False,
        "elapsed_ms": result["elapsed_ms"],
        "tool_name": "order_total",
        "trace_id": re.fullmatch("[0-9a-f]{32}", result["trace_id"])[0],
    }
    assert pickle.loads(pickle.dumps(result)).unwrap() == order_total([2, 3.5])

    failure = reach.execute("order_totl", context=CallContext(trace_id="turn-1"))
    assert failure == {
        "status": "error",
        "error_type": "unknown_tool",
        "retryable": False,
        "error_message": "[TOOL_EXECUTION_FAILED] There is no tool named 'order_totl'. Did you mean"
        " order_total? The call did not succeed; do not guess its result.",
        "elapsed_ms": failure["elapsed_ms"],
        "tool_name": "order_totl",
        "trace_id": "turn-1",
    }
    assert (failure.ok, failure.text) == (False, failure["error_message"])


@pytest.mark.parametrize("name", [None, ["a"], "", "a\ud83d", "x" * 10**6], ids=range(5))
def test_any_name_from_a_model_gives_a_result(reach, name):
    result = reach.execute(name)
    assert result["error_type"] == "unknown_tool"
    assert len(json.dumps(result, ensure_ascii=False).encode()) < 1000


def test_text_is_never_blank_or_escaped(run):
    values = [[], None, 0, "", "plain", {"city": "杭州"}]
    texts = [run(lambda value=value: value).text for value in values]
    assert texts == ["[]", "null", "0", '""', "plain", '{"city":"杭州"}']


@pytest.mark.parametrize("rows", [2, 2000], ids=["in place", "in a worker"])
def test_markup_is_stripped_then_cut_while_unwrap_gives_the_whole(run, rows):
    value = {"page": "<html><script>x()</script>" + "<p>a line of text" * rows, "code": "List<int>"}
    result = run(lambda: value)
    assert result["data"]["page"].startswith("a line of text\n\na line of text")
    assert result["data"]["code"] == "List<int>" and result.unwrap() == value
    assert result["truncated"] == (rows > 2) == ("characters of page" in result.text)
    assert len(result.text) <= 5000 and json.loads(result.text)


def test_the_other_html_modes(run):
    page = "<div><b>a</b><i onclick=x>b</i></div>"
    assert run(lambda: page, output={"html": "keep"})["data"] == page
    assert run(lambda: page, output={"html": "sanitize", "keep_tags": ["b"]})["data"] == "<b>a</b>b"


def test_items_that_will_be_cut_are_not_cleaned_first(run):
    result = run(lambda: [f"<u>{n}</u>" for n in range(100_000)], output={"html": "sanitize"})
    assert result["data"] == [str(n) for n in range(len(result["data"]))] and result["truncated"]


def test_error_messages_are_shaped_too(run):
    def fail():
        raise RuntimeError("<html><body><h1>Bad Gateway</h1>" + "<p>detail</p>" * 2000)

    text = run(fail, output={"max_chars": 800}).text
    assert text.startswith("[TOOL_EXECUTION_FAILED] RuntimeError: Bad Gateway\n\ndetail")
    assert len(text) <= 800 and "cut from" in text


@pytest.mark.parametrize(
    ("tag", "told"), [("div", "limit of 2,000 elements"), ("nav", "could not be shaped")]
)
def test_markup_made_to_stall_the_parser_is_refused(run, tag, told):
    result = run(lambda: "<html>" + f"<{tag}>" * 200_000)
    assert result["error_type"] == "resource_limit" and told in result.text


def test_a_large_result_is_shaped_outside_the_application(python, write):
    application = """
        import sys
        from reach_runtime import AgentReach
        reach = AgentReach()
        reach.tool(lambda: [{"html": "<p>row</p>"}] * 20_000, name="rows")
        result = reach.execute("rows")
        print(result["data"][0], result["truncated"], "selectolax" in sys.modules)
    """
    assert python(write("app.py", application)) == "{'html': 'row'} True False"


@pytest.fixture
def flaky(out):
    """Hangs on its first two attempts."""

    def handler():
        with open(out / "attempts", "a") as file:
            file.write("x")
        if len((out / "attempts").read_text()) < 3:
            time.sleep(30)
        return "done"

    return {
        "handler": handler,
        "timeout_ms": 200,
        "retry_policy": QUICK_RETRY,
        "sandbox": {"write": [out]},
    }


def test_an_idempotent_tool_is_retried_with_backoff(run, flaky):
    result = run(**flaky, idempotent=True)
    assert (result["data"], result["attempts"]) == ("done", 3)
    assert result["elapsed_ms"] >= 2 * 200 + 30 + 60


def test_a_write_that_timed_out_is_not_repeated(run, flaky, out):
    result = run(**flaky)
    assert (result["retryable"], result["outcome_unknown"]) == (False, True)
    assert "may have had its effect" in result.text
    assert (out / "attempts").read_text() == "x"


def test_only_listed_errors_are_retried(run):
    def fail(retryable: bool):
        raise ToolError("UPSTREAM", "Down.", retryable=retryable)

    listed = QUICK_RETRY | {"retryable_error_types": ["handler_error"]}
    assert run(fail, {"retryable": True}, idempotent=True, retry_policy=listed)["attempts"] == 3
    assert "attempts" not in run(fail, {"retryable": False}, idempotent=True, retry_policy=listed)
    assert "attempts" not in run(fail, {"retryable": True}, idempotent=True)


def test_past_the_gate_a_call_is_busy_unless_it_is_in_a_batch(reach, out):
    @reach.tool(max_concurrency=1, sandbox={"write": [out]})
    def hold():
        (out / "pid").write_text("1")
        eventually(lambda: (out / "go").exists())

    with ThreadPoolExecutor() as threads:
        held = threads.submit(reach.execute, "hold")
        pids_in(out / "pid")
        batch = threads.submit(reach.execute_many, [("hold", {})] * 2)
        refused = reach.execute("hold")
        (out / "go").touch()
    assert (refused["error_type"], refused["retryable"]) == ("busy", True)
    assert held.result().ok and all(each.ok for each in batch.result())


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_batch_runs_side_by_side_within_the_gate_and_keeps_its_order(reach, out, asynchronous):
    @reach.tool(sandbox={"write": [out]})
    def meet(n: int, context: CallContext):
        (out / str(n)).touch()
        eventually(lambda: len(os.listdir(out)) >= 3)
        return [n, os.getpid(), context.idempotency_key]

    calls = [*(("meet", {"n": n}) for n in range(30)), ("absent", {}), ("meet", "{")]
    context = CallContext(idempotency_key="k")
    if asynchronous:
        results = asyncio.run(reach.invoke_many(calls, context=context))
    else:
        results = reach.execute_many(iter(calls), context=context)
    numbers, pids, keys = zip(*(result["data"] for result in results[:30]), strict=True)
    assert (list(numbers), len(set(pids)), len(set(keys))) == (list(range(30)), 3, 30)
    assert [result["error_type"] for result in results[30:]] == [
        "unknown_tool",
        "invalid_arguments",
    ]
    assert reach.execute_many([]) == []
