import dataclasses
import datetime
import json
from decimal import Decimal
from typing import Literal

import pytest
from hypothesis import given

from reach_runtime import ConfigError, ToolSpec
from reach_runtime.arguments.checker import Checker
from reach_runtime.arguments.validator import Validator
from strategies import json_values

INTEGER, TEXT, NULL = {"type": "integer"}, {"type": "string"}, {"type": "null"}
TAGS = {"type": "array", "items": TEXT}
POINT = {
    "type": "object",
    "properties": {"x": INTEGER, "unit": {"default": "m"}},
    "required": ["x"],
}


def echo(**arguments):
    return arguments


@pytest.fixture
def send(run):
    def with_schema(schema, arguments, **options):
        parameters = {"type": "object", "properties": {"v": schema}, "$defs": {"point": POINT}}
        return run(echo, arguments, parameters=parameters, **options)

    return with_schema


@pytest.mark.parametrize(
    ("schema", "sent", "received"),
    [
        ({"anyOf": [TAGS, NULL]}, '["red","blue"]', ["red", "blue"]),
        (
            {"type": "array", "items": {"$ref": "#/$defs/point"}},
            ['{"x": "1"}'],
            [{"x": 1, "unit": "m"}],
        ),
        ({"oneOf": [{"$ref": "#/$defs/point"}, TAGS]}, {"x": "2"}, {"x": 2, "unit": "m"}),
        ({"additionalProperties": INTEGER}, {"a": "1", "b": 2.0}, {"a": 1, "b": 2}),
        ({"prefixItems": [INTEGER, TEXT]}, ["1", "2"], [1, "2"]),
        ({"anyOf": [TEXT, NULL]}, '{"a":1}', '{"a":1}'),
        ({"anyOf": [TEXT, NULL]}, "null", "null"),
        ({"anyOf": [TEXT, NULL]}, None, None),
        (TEXT, "", ""),
        ({"type": ["integer", "string"]}, "00420", "00420"),
        ({"type": ["integer", "number"]}, 4.0, 4.0),
        (INTEGER, "7300000000000000123", 7300000000000000123),
        (INTEGER, 4.0, 4),
        ({"type": "number"}, "-1.5e2", -150.0),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "boolean"}, "false", False),
        ({"properties": {"status": TEXT}}, {"note": "x"}, {"note": "x"}),
        ({"type": "string", "pattern": r"^[\p{L} ]{1,255}$"}, "José", "José"),
        (
            {
                "properties": {"city": {"default": "Oslo"}},
                "oneOf": [{"required": ["city"]}, {"required": ["lat"]}],
            },
            {"lat": 1},
            {"lat": 1},
        ),
    ],
)
def test_what_the_model_plainly_meant_is_what_arrives(send, schema, sent, received):
    assert json.dumps(send(schema, {"v": sent}).unwrap()) == json.dumps({"v": received})


@pytest.mark.parametrize(
    ("schema", "sent", "told"),
    [
        (INTEGER, 4.5, "v: got 4.5; expected integer"),
        (INTEGER, True, "v: got true; expected integer"),
        (INTEGER, 1e17, "may have been rounded"),
        (INTEGER, "1_000", 'got "1_000"'),
        (INTEGER, "１２", 'got "１２"'),
        ({"type": "number"}, "1e999", "expected number"),
        ({"type": "number"}, float("nan"), "v is nan"),
        ({"type": "boolean"}, "maybe", "expected boolean"),
        (
            {"type": "integer", "maximum": 100},
            "500",
            "v: got 500; it is greater than the maximum of 100",
        ),
        ({"enum": list("abcde")}, "f", 'got "f"; expected one of "a", "b", "c", "d", "e"'),
        ({"anyOf": [{"enum": ["a"]}, NULL]}, "b", 'expected one of "a" or null'),
        ({"anyOf": [TAGS, NULL]}, ["a", 1], "v[1]: got 1; expected string"),
        (TAGS, '["a", "b', "expected array"),
        ({"$ref": "#/$defs/point"}, {}, "v.x: is required, but missing; expected integer"),
        ({"type": "string", "pattern": "^(a+)+$"}, "a" * 40 + "!", "^(a+)+$"),
        ({"type": "string", "pattern": r"^(?=a)(a+)+\1$"}, "a" * 40 + "!", "v: got"),
        (INTEGER, "a\ud83d", "a\ufffd"),
        ({"type": "string", "pattern": r"^[^[\]]+$"}, "a[", "does not match"),
        ({"additionalProperties": INTEGER}, {"007": "x"}, 'v.007: got "x"; expected integer'),
        ({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, {}, "v: needs a, or b"),
        ({"properties": {"status": TEXT}}, {"stauts": "x"}, "v.stauts: unknown argument"),
        ({"items": INTEGER}, ["x"] * 300_000, 'v[0]: got "x"; expected integer'),
    ],
)
def test_an_error_names_the_field_what_came_and_what_is_legal(send, schema, sent, told):
    result = send(schema, {"v": sent})
    assert (result["error_type"], result["retryable"]) == ("invalid_arguments", False)
    assert told in result.text


@pytest.mark.parametrize("nothing", ["", " ", None, "null", "{}", b"{}", '"{}"'])
def test_no_arguments(run, nothing):
    assert run(lambda: 1, nothing).ok
    assert "n: is required" in run(lambda n: 1, nothing).text


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("[1]", "must be a JSON object"),
        (7, "must be a JSON object"),
        ('{"v":[11,12', "look truncated"),
        ('{"v":"Part one', "look truncated"),
        ('{"v":"Part one"', "look truncated"),
        ('{"v":tr', "look truncated"),
        ("{'v': 1}", "not valid JSON"),
        ('{"v":1} {"v":2}', "not valid JSON"),
        ('{"v":NaN}', "not a JSON number"),
        ('{"v":1e999}', "not a JSON number"),
        ('{"v":1,"v":2}', '"v" is given twice'),
        ('{"v":' + "9" * 5000 + "}", "4,300 digits"),
        ('{"v":' + "[" * 200 + "]" * 200 + "}", "limit of 100"),
        ("[" * 1_000_000, "limit of 100"),
        ('{"v":"' + "x" * 2**24 + '"}', "limit of 16 MB"),
        ({"v": "x" * 2**24}, "limit of 16 MB"),
        ({"v": object()}, "v is of type object"),
        (b"\xff", "not UTF-8"),
    ],
    ids=range(18),
)
def test_bad_input_is_a_result_that_names_the_cause(send, given, told):
    result = send({}, given)
    assert result["error_type"] == "invalid_arguments" and told in result.text


def test_null_or_blank_for_an_unused_option_means_omitted(run):
    def search(query: str, limit: int = 10, since: datetime.date | None = None):
        return [query, limit, since]

    assert run(search, {"query": "", "limit": None, "since": ""}).unwrap() == ["", 10, None]
    assert "query: got null" in run(search, {"query": None}).text
    assert "such as 2026-03-31" in run(search, {"query": "", "since": "31/3"}).text


def test_names_that_only_a_condition_declares_are_known(run):
    parameters = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"a": INTEGER},
        "dependencies": {"a": {"properties": {"b": INTEGER}, "required": ["b"]}},
    }
    assert run(echo, {"a": 1, "b": 2}, parameters=parameters).ok


def test_a_value_that_its_type_would_misread_is_refused(run):
    def tool(at: datetime.datetime | None = None, amount: Decimal = Decimal(0)):
        return amount

    assert "such as 2026-03-31T" in run(tool, {"at": "20260101"}).text
    assert "in quotes" in run(tool, '{"amount": 12345678901234567.89}').text
    assert run(tool, '{"amount": 19.9}').unwrap() == "19.9"


def test_defaults_are_filled_without_touching_the_callers_dict(send):
    arguments = {}
    assert send({"type": "integer", "default": 5}, arguments).unwrap() == {"v": 5}
    assert arguments == {}


def test_a_misspelled_argument_is_refused_at_any_depth(run):
    @dataclasses.dataclass
    class Filter:
        status: Literal["open", "closed"] = "open"

    def search(status: str = "", where: Filter | None = None):
        return 1

    assert (
        "stauts: unknown argument. Did you mean 'status'?" in run(search, {"stauts": "open"}).text
    )
    assert (
        "where.stauts: unknown argument. Did you" in run(search, {"where": {"stauts": "open"}}).text
    )
    assert "Did you mean" in run(echo, {"stauts": "open"}, parameters={"status": TEXT}).text


def test_ignored_arguments_are_dropped_in_the_models_sight(reach):
    reach.tool(echo, parameters={"v": INTEGER}, arguments={"ignore": ["sessionId"]})
    result = reach.execute("echo", {"v": 1, "sessionId": "s"})
    assert (result["data"], result["ignored_arguments"]) == ({"v": 1}, ["sessionId"])
    assert "Ignored arguments: sessionId" in result.text


def test_parameters_may_be_named_like_keywords(reach):
    @reach.tool
    def tool(
        title: str,
        type: str,
        default: str,
        properties: str,
        config: str,
        timeout: str,
        name: str,
        schema: str,
        _id: str,
    ):
        return locals()

    names = reach.tools_schema_for_llm()[0]["function"]["parameters"]["properties"]
    reach.register(ToolSpec("bare", parameters=dict.fromkeys(names, TEXT), handler=echo))
    arguments = {name: name for name in names}
    assert len(arguments) == 9
    assert (
        reach.execute("tool", arguments).unwrap()
        == reach.execute("bare", arguments).unwrap()
        == arguments
    )


def test_large_arguments_are_coerced_too(send):
    numbers = list(range(50_000))
    result = send({"type": "array", "items": INTEGER}, json.dumps({"v": list(map(str, numbers))}))
    assert result.unwrap() == {"v": numbers}


def test_a_recursive_schema_cannot_stall_the_supervisor(run):
    node = {"$ref": "#/$defs/node"}
    branches = [
        {"properties": {"a": node, "z": {"const": each}}, "required": ["z"]} for each in (1, 2)
    ]
    parameters = {
        "type": "object",
        "properties": {"v": node},
        "$defs": {"node": {"anyOf": branches}},
    }
    assert run(echo, {"v": {"a": {"z": "2"}, "z": 1}}, parameters=parameters).ok
    deep = {"z": 3}
    for _ in range(80):
        deep = {"a": deep, "z": 2}
    assert "limit of 1 s" in run(echo, {"v": deep}, parameters=parameters).text


def test_a_schema_never_reaches_for_another_document(reach, write):
    reference = {"$ref": write("other.json", json.dumps(TEXT)).as_uri()}
    with pytest.raises(ConfigError, match="not followed"):
        reach.register(ToolSpec("tool", parameters={"v": reference}, handler=echo))


@given(json_values)
def test_a_valid_value_is_never_changed(value):
    anything = {"type": ["null", "boolean", "integer", "number", "string", "array", "object"]}
    checker = Checker({"properties": {"v": anything, "n": INTEGER}}, False, ())
    sent = checker.check({"v": value, "n": "1"})[0]
    assert json.dumps(json.loads(sent)) == json.dumps({"v": value, "n": 1})


def holds(received, sent):
    if isinstance(sent, dict):
        return all(holds(received[name], value) for name, value in sent.items())
    if isinstance(sent, list):
        return all(holds(*pair) for pair in zip(received, sent, strict=True))
    return received == sent


def test_every_valid_public_call_passes(make_reach, public_data):
    def rows(name):
        return [
            json.loads(line)
            for line in (public_data / "tool-calls" / name).read_text().splitlines()
        ]

    reach = make_reach(max_processes=32)
    for tool in rows("tools.jsonl"):
        reach.register(ToolSpec(**tool, handler="builtins:dict"))
    calls = [call for call in rows("calls.jsonl") if call["valid"]]
    assert len(calls) == 426
    for call in calls:
        received = reach.execute(call["tool"], json.dumps(call["arguments"])).unwrap()
        assert holds(received, call["arguments"])  # and defaults besides


def test_the_validator_agrees_with_the_public_suite(public_data):
    checked = 0
    for file in public_data.glob("json-schema/*/*.json"):
        for group in json.loads(file.read_text()):
            try:
                validator = Validator(group["schema"])
            except ConfigError:
                assert "localhost:1234" in json.dumps(group["schema"])  # it needs a remote schema
                continue
            for case in group["tests"]:
                assert validator.is_valid(case["data"]) == case["valid"], (file.name, case)
                checked += 1
    assert checked >= 1250
