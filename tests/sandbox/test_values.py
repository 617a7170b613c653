"""Typed parameters on the way in, and ordinary values on the way out."""

import dataclasses
import datetime as dt
import enum
import json
import os
import uuid
from collections import Counter, deque
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import numpy as np
import pandas as pd
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import json_values


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


@dataclasses.dataclass
class Line:
    sku: str
    colour: Colour = Colour.RED


class Order(pydantic.BaseModel):
    lines: list[Line]
    due: dt.date
    price: Decimal = Decimal("1.50")


class Span(TypedDict):
    start: dt.date


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (float, 2, 2.0),
        (int, 2.0, 2),
        (list[float], [1, 2.5], [1.0, 2.5]),
        (Colour, "blue", Colour.BLUE),
        (Colour | None, None, None),
        (Literal["a", "b"], "b", "b"),
        (dt.date, "2026-03-31", dt.date(2026, 3, 31)),
        (dt.datetime, "2026-03-31T10:00:00", dt.datetime(2026, 3, 31, 10)),
        (dt.timedelta, "PT90M", dt.timedelta(minutes=90)),
        (Decimal, "19.90", Decimal("19.90")),
        (uuid.UUID, str(uuid.UUID(int=5)), uuid.UUID(int=5)),
        (dt.timedelta, "PT1.5S", dt.timedelta(seconds=1.5)),
        (Annotated[str, pydantic.Field(pattern=r"^\w+$")], "José", "José"),
        (Path, "a/b", Path("a/b")),
        (tuple[int, str], [1, "a"], (1, "a")),
        (set[int], [1], {1}),
        (dict[int, str], {"1": "a"}, {1: "a"}),
        (Span, {"start": "2026-01-01"}, {"start": dt.date(2026, 1, 1)}),
        (Line, {"sku": "a", "colour": "blue"}, Line("a", Colour.BLUE)),
        (list[Line], [{"sku": "a"}], [Line("a")]),
        (
            Order,
            {"lines": [{"sku": "a"}], "due": "2026-03-31"},
            Order(lines=[Line("a")], due="2026-03-31"),
        ),
        (
            Annotated[dt.date, pydantic.Field(description="Day.")],
            "2026-03-31",
            dt.date(2026, 3, 31),
        ),
    ],
)
def test_parameters_arrive_as_their_types(run, hint, sent, expected):
    def show(value: hint):
        return [repr(value), value == expected]

    assert run(show, {"value": sent}, output={"html": "keep"}).unwrap() == [repr(expected), True]


def test_hints_written_as_strings(python, write):
    application = """
        from __future__ import annotations
        import dataclasses, datetime, pydantic
        from reach_runtime import AgentReach
        @dataclasses.dataclass
        class Stay:
            start: datetime.date
        class Booking(pydantic.BaseModel):
            stay: Stay
        reach = AgentReach()
        @reach.tool
        def year(booking: Booking, other: Stay):
            return booking.stay.start.year + other.start.day
        stay = {"start": "2026-01-02"}
        print(reach.execute("year", {"booking": {"stay": stay}, "other": stay}).unwrap())
    """
    assert python(write("app.py", application)) == "2028"


def test_a_field_written_as_a_default(run):
    def page(size: int = pydantic.Field(20, le=50)):
        return size

    def tags(names: Annotated[list[str], pydantic.Field(default_factory=list)]):
        return names

    assert (run(page).unwrap(), run(tags).unwrap()) == (20, [])
    assert "maximum of 50" in run(page, {"size": 51}).text


def test_a_models_own_validator_is_reported_as_the_callers_mistake(run):
    class Range(pydantic.BaseModel):
        low: int

        @pydantic.field_validator("low")
        def even(cls, low):
            if low % 2:
                raise ValueError("must be even")
            return low

    def tool(span: Range):
        return span.low

    result = run(tool, {"span": {"low": 3}})
    assert result["error_type"] == "invalid_arguments"
    assert "span.low: got 3" in result.text and "must be even" in result.text


TABLE = pd.DataFrame({"city": ["a", "a", "b"], "n": [1, 2, 4]})


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("19.90"), "19.90"),
        (dt.datetime(2026, 1, 2, 3, 4, tzinfo=dt.UTC), "2026-01-02T03:04:00+00:00"),
        ([dt.date(2026, 1, 2), dt.timedelta(seconds=90)], ["2026-01-02", "PT90S"]),
        (uuid.UUID(int=0), "00000000-0000-0000-0000-000000000000"),
        (({3, 1, 2}, deque([1]), range(2)), [[1, 2, 3], [1], [0, 1]]),
        (b"\xff\x00", {"base64": "/wA="}),
        (Line("a"), {"sku": "a", "colour": "red"}),
        (Order(lines=[], due="2026-01-02"), {"lines": [], "due": "2026-01-02", "price": "1.50"}),
        (Counter({1: 2, None: 1, dt.date(2026, 1, 2): 1}), {"1": 2, "null": 1, "2026-01-02": 1}),
        ([float("nan"), 2**70, Path("a/b")], [None, 2**70, "a/b"]),
        ({"a\ud83d": "b\ud83d"}, {"a\ufffd": "b\ufffd"}),
        ([np.int64(3), np.float32(0.5), np.bool_(True), np.eye(1)], [3, 0.5, True, [[1.0]]]),
        (np.array(["2026-01-02", "NaT"], "M8[ns]"), ["2026-01-02T00:00:00.000000000", None]),
        (TABLE[TABLE.n > 1], {"columns": ["city", "n"], "rows": [["a", 2], ["b", 4]]}),
        (TABLE.groupby("city").sum(), {"columns": ["city", "n"], "rows": [["a", 3], ["b", 4]]}),
        (pd.Series({2023: 5, 2024: 7}), {"2023": 5, "2024": 7}),
        (TABLE.groupby("city").n.sum(), {"a": 3, "b": 4}),
        (
            pd.DataFrame(
                {"t": pd.to_datetime(["2026-01-02", None]), "n": pd.array([None, 1], "Int64")}
            ),
            {"columns": ["t", "n"], "rows": [["2026-01-02T00:00:00", None], [None, 1]]},
        ),
    ],
)
def test_ordinary_results_come_back_as_json(run, value, expected):
    result = run(lambda: value)
    assert json.loads(json.dumps(result))["data"] == expected == result.unwrap()


def cycle():
    loop = {"items": []}
    loop["items"].append(loop)
    return loop


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def doubling():
    value = [0]
    for _ in range(60):
        value = [value, value]
    return value


def endless():
    for _ in range(10**9):
        yield "x" * 1000


@pytest.mark.parametrize(
    ("handler", "error_type", "told"),
    [
        (cycle, "invalid_result", "result.items[0] contains itself"),
        (lambda: nested(500), "invalid_result", "limit of 100 levels"),
        (lambda: {"a": [1, object()]}, "invalid_result", "result.a[1] is of type object"),
        (lambda: {1: "a", "1": "b"}, "invalid_result", "result.1 is there twice"),
        (lambda: [10**5000], "invalid_result", "result[0] is an integer of more than 4,300"),
        (lambda: "x" * 17 * 2**20, "resource_limit", "16 MB (limits.result_mb)"),
        (lambda: "杭" * 6 * 2**20, "resource_limit", "limits.result_mb"),
        (doubling, "resource_limit", "limits.result_mb"),
        (endless, "resource_limit", "limits.result_mb"),
    ],
)
def test_a_result_that_cannot_be_sent_names_the_place_or_the_limit(run, handler, error_type, told):
    result = run(handler, idempotent=True, timeout_profile="heavy")
    assert (result["error_type"], result["retryable"]) == (error_type, False)
    assert told in result.text and "The handler ran" in result.text
    assert "attempts" not in result


def test_the_deepest_legal_result_passes(run):
    assert run(lambda: nested(100)).unwrap() == nested(100)


def test_a_file_name_that_is_not_utf8(run):
    def listing():
        open(b"caf\xe9", "w").close()
        return os.listdir()

    assert run(listing)["data"] == ["caf\ufffd"]


@pytest.fixture(scope="module")
def echo(shared_reach):
    shared_reach.tool(lambda value: value, name="echo")
    return lambda arguments: shared_reach.execute("echo", arguments).unwrap()


@given(json_values, st.booleans())
def test_any_json_value_makes_the_round_trip(echo, value, as_text):
    arguments = {"value": value}
    assert json.dumps(echo(json.dumps(arguments) if as_text else arguments)) == json.dumps(value)


def test_every_size_around_the_transports_limits_makes_the_round_trip(echo):
    for size in (*range(16_200, 16_400, 3), 65_536, 3_000_000):
        assert echo({"value": "é" * (size // 2)}) == "é" * (size // 2)
