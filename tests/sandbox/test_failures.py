"""Exceptions, and what a handler prints."""

import json
import logging
import os
import sys

import pytest

from reach_runtime import CallFailed, ToolError


class QuotaError(Exception):
    def __init__(self, plan, used):
        super().__init__(f"{plan} has used {used}")


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: QuotaError("basic", 9), "QuotaError: basic has used 9"),
        (lambda: SystemExit(2), "sys.exit(2)"),
        (
            lambda: ExceptionGroup("both", [KeyError("a"), OSError("b")]),
            "KeyError: 'a'; OSError: b",
        ),
        (Unprintable, "Unprintable"),
        (TimeoutError, "TimeoutError"),
        (KeyboardInterrupt, "KeyboardInterrupt"),
        (lambda: PermissionError("not yours"), "not yours"),
        (lambda: ValueError("a\ud83d"), "a\ufffd"),
    ],
)
def test_any_exception_is_a_handler_error(run, make, told):
    def fail():
        raise make()

    result = run(fail)
    assert (result["error_type"], result["retryable"]) == ("handler_error", False)
    assert result.text.startswith("[TOOL_EXECUTION_FAILED] ") and told in result.text
    with pytest.raises(CallFailed, match="handler_error"):
        result.unwrap()


def test_a_business_failure_keeps_its_code(run):
    def fail(retryable: bool):
        raise ToolError("CITY_NOT_FOUND", "No such city.", retryable=retryable)

    result = run(fail, {"retryable": False})
    assert (result["error_code"], result["retryable"]) == ("CITY_NOT_FOUND", False)
    assert "No such city." in result.text
    assert run(fail, {"retryable": True})["retryable"] is True


def test_the_traceback_goes_to_the_log_and_not_to_the_model(run, caplog):
    def inner_function():
        raise ValueError("bad\n\x1b[2Jforged line")

    result = run(lambda: inner_function())
    assert "inner_function" in caplog.text and result["trace_id"] in caplog.text
    assert "\x1b" not in caplog.records[0].getMessage() and "\n    \\x1b[2Jforged" in caplog.text
    assert "inner_function" not in json.dumps(result)


def test_printing_is_captured_and_kept_from_the_protocol(run, write, caplog, capfd):
    source = """
        import os, sys
        print("at import")
        def tool():
            print("no newline", end="")
            os.write(2, b"raw\\xff")
            return sys.stdin.read()
    """
    with caplog.at_level(logging.INFO, "reach_runtime.output"):
        result = run(f"{write('chatty.py', source)}:tool")
    assert result["data"] == ""
    assert result.output == "at import\nraw\ufffdno newline"
    assert "no newline" in caplog.text and "no newline" not in json.dumps(result)
    assert capfd.readouterr() == ("", "")


def test_each_call_gets_its_own_output(reach):
    reach.tool(lambda n: n % 7 or os.write(1, b"%d" % n), name="say")
    outputs = [reach.execute("say", {"n": n}).output for n in range(2000)]
    assert outputs == ["" if n % 7 else str(n) for n in range(2000)]


def test_a_flood_of_output_is_bounded(run):
    def flood(text: str):
        sys.stderr.write("start" + "x" * 2_000_000 + "end")
        return text

    result = run(flood, {"text": "y" * 3_000_000})
    assert result.unwrap() == "y" * 3_000_000
    assert result.output.startswith("start") and result.output.endswith("end")
    assert len(result.output) < 33_000 and "bytes cut" in result.output


def test_output_survives_a_timeout(run):
    def chatter():
        for _ in range(10**9):
            print("working")

    result = run(chatter, timeout_ms=100)
    assert result["error_type"] == "timeout" and result.output.startswith("working\n")


def test_a_handler_may_close_its_output(run):
    def quiet():
        sys.stdout.close()
        os.closerange(1, 3)
        __import__("time").sleep(0.02)
        return 1

    assert run(quiet).unwrap() == 1
