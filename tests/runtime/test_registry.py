import asyncio
import re
import sqlite3

import pytest

import reach_runtime
from reach_runtime import AgentReach, CallContext, ConfigError, ToolSpec


def test_the_public_names():
    names = [
        "AgentReach",
        "CallContext",
        "CallFailed",
        "ConfigError",
        "Result",
        "ToolError",
        "ToolSpec",
    ]
    assert [getattr(reach_runtime, name).__name__ for name in reach_runtime.__all__] == names


def test_tools_are_listed_in_openais_form(reach):
    @reach.tool
    def order_total(prices: list[float], context: CallContext, coupon: str | None = None) -> float:
        """Add up an order."""

    assert reach.tools_schema_for_llm() == [
        {
            "type": "function",
            "function": {
                "name": "order_total",
                "description": "Add up an order.",
                "parameters": {
                    "type": "object",
                    "properties": {
                        "prices": {"type": "array", "items": {"type": "number"}},
                        "coupon": {
                            "anyOf": [{"type": "string"}, {"type": "null"}],
                            "default": None,
                        },
                    },
                    "required": ["prices"],
                    "additionalProperties": False,
                },
            },
        }
    ]


def test_awkward_names_are_listed_legally_and_map_back(reach):
    names = ["crm.list", "crm_list", "x" * 69 + "a", "x" * 69 + "b"]
    for name in names:
        reach.tool(lambda: 1, name=name)
    listed = [each["function"]["name"] for each in reach.tools_schema_for_llm()]
    assert all(re.fullmatch(r"[\w-]{1,64}", name) for name in listed)
    assert [reach.execute(name)["tool_name"] for name in listed] == names


def needs_a_client(db: sqlite3.Connection):
    pass


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"name": "two words"}, "cannot be a tool's name"),
        ({"handler": None}, "handler should be a function"),
        ({"handler": "tools.py"}, 'neither "pkg.mod:func" nor "file.py:func"'),
        ({"handler": needs_a_client}, "parameter 'db' gives no schema"),
        ({"setup": {"db": dict}}, "setup names 'db'"),
        ({"parameters": {"n": {"type": "int"}}}, "properties.n.type: 'int' is not one of"),
        (
            {"parameters": {"type": "object", "required": "n"}},
            "required: 'n' is not of type 'array'",
        ),
        ({"parameters": {"n": {"pattern": "("}}}, "regex"),
        ({"parameters": {"type": "array"}}, 'should have the type "object"'),
        ({"parameters": ["n"]}, "should be a JSON Schema"),
    ],
)
def test_a_mistake_in_set_up_raises_at_once(reach, fields, told):
    with pytest.raises(ConfigError, match=re.escape(told)):
        reach.register(ToolSpec(**{"name": "tool", "handler": lambda n: n} | fields))
    assert reach.tools_schema_for_llm() == []


def test_a_context_refuses_values_of_the_wrong_kind():
    with pytest.raises(TypeError, match="roles must be a list"):
        CallContext(roles="admin")
    with pytest.raises(TypeError, match="tenant_id must be text"):
        CallContext(tenant_id=7)


def test_a_config_file_builds_the_same_object(write):
    write("site/data/note.txt", "hello")
    write("site/tools.py", "def read(path: str): return open(path).read()")
    write("site/rules/policy.toml", "[tools.note_read]\nsandbox.read = ['../data']")
    config = write(
        "site/config.yaml",
        """
        policy: rules/policy.toml
        tools:
          - {name: note_read, handler: "tools.py:read"}
          - name: text_shorten
            handler: textwrap:shorten
            parameters:
              text: {type: string, required: true}
              width: integer
            output: {max_chars: 100}
        """,
    )

    async def main():
        async with AgentReach.from_config(config) as reach:
            return await reach.invoke_many(
                [
                    ("note_read", {"path": str(config.parent / "data/note.txt")}),
                    ("text_shorten", {"text": "word " * 100, "width": "400"}),
                    ("text_shorten", {}),
                ]
            )

    note, shortened, missing = asyncio.run(main())
    assert (
        note["data"] == "hello" and shortened["truncated"] and "text: is required" in missing.text
    )


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ("{name: a, handlr: 'a:b'}", ":2: tools.0.handlr: unknown key. Did you mean handler?"),
        ("{name: a}", ":2: tools.0: needs a handler"),
        ("{name: a b, handler: 'a:b'}", ":2: tools.0: 'a b' cannot be"),
        ("{name: a, handler: 'a:b', queue_ms: soon}", ":2: tools.0.queue_ms: got 'soon'"),
    ],
)
def test_a_mistake_in_a_config_gives_its_line(write, entry, told):
    with pytest.raises(ConfigError, match=re.escape(told)):
        AgentReach.from_config(write("config.yaml", f"tools:\n  - {entry}"))
