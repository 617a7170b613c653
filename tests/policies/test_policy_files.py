import codecs
import re

import pytest

from reach_policies.files.section import Section
from reach_policies.policy import Policy, read_layer
from reach_runtime import AgentReach, ConfigError

SAME_POLICY = {
    "policy.yaml": """
        # 默认值
        defaults:
          max_concurrency: 5
          sandbox:
            read:
              - 数据
        tools:
          other:
            limits: {memory_mb: 1}
          "report_*":
            limits:
              memory_mb: 256
    """,
    "policy.toml": """
        [defaults]
        max_concurrency = 5
        sandbox.read = [
          "数据",
        ]
        [tools.other.limits]
        memory_mb = 1
        # memory_mb
        [tools."report_*".limits]


        memory_mb = 256
    """,
    "policy.json": """
        {
        \t"defaults": {
        \t\t"max_concurrency": 5,
        \t\t"sandbox": {"read": ["数据"]}
        \t},
        \t"tools": {
        \t\t"other": {
        \t\t\t"limits": {"memory_mb": 1}
        \t\t},
        \t\t"report_*": {
        \t\t\t"limits": {
        \t\t\t\t"memory_mb": 256
        }}}}
    """,
}


def load(path, tool="report_daily"):
    return Policy(Section.read(path)).for_tool(tool)


@pytest.mark.parametrize("name", SAME_POLICY)
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data,
        lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"256", b'"256"').rstrip(),
    ],
    ids=["clean", "windows", "quoted"],
)
def test_every_format_gives_the_same_policy_and_its_lines(write, name, resave):
    path = write(name, SAME_POLICY[name])
    path.write_bytes(resave(path.read_bytes()))
    policy, origins = load(path)
    assert (policy.max_concurrency, policy.limits.memory_mb, policy.limits.result_mb) == (
        5,
        256,
        16,
    )
    assert policy.sandbox.read == (str(path.parent / "数据"),)
    assert origins["limits.memory_mb"].where() == f"{path}:12"
    assert origins["limits.result_mb"].where() == "built-in"


@pytest.mark.parametrize("name", SAME_POLICY)
def test_a_mistake_gives_file_line_key_and_the_nearest_right_key(write, name):
    path = write(name, "memroy_mb".join(SAME_POLICY[name].rsplit("memory_mb", 1)))
    with pytest.raises(ConfigError) as caught:
        AgentReach(policy=path)
    assert str(caught.value) == (
        f"{path}:12: tools.report_*.limits.memroy_mb: unknown key. Did you mean memory_mb?"
    )


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("default: {}", ":1: default: unknown key. Did you mean defaults?"),
        ("timeout_ms: 5", ":1: timeout_ms: belongs under defaults or tools"),
        (
            "defaults:\n  memory_mb: 5",
            ":2: defaults.memory_mb: unknown key. Did you mean limits.memory_mb",
        ),
        ("defaults:\n  timeout: 5", "Did you mean timeout_ms?"),
        ("defaults:\n  require_approval: true", "require_approval: unknown key"),
        ("defaults:\n  sandbox: {network: ['a:1']}", "sandbox.network: unknown key"),
        (
            "defaults:\n  timeout_profile: slow",
            "got 'slow'; it should be 'fast', 'normal' or 'heavy'",
        ),
        ("defaults:\n  timeout_ms: 5s", ":2: defaults.timeout_ms: got '5s'"),
        ("defaults:\n  timeout_ms: .nan", "timeout_ms: got nan"),
        ("defaults:\n  max_concurrency: true", "should be a number"),
        ("defaults:\n  max_concurrency: 0", "greater than or equal to 1"),
        ("defaults:\n  sandbox:\n    enforce:", ":3: defaults.sandbox.enforce: got None"),
        ("defaults:\n  sandbox: {read: ['']}", "should be a list of paths"),
        ("defaults:\n  limits: 5", "should hold keys and values"),
        (
            "defaults:\n  retry_policy: {retryable_error_types: [timout]}",
            "should be one of timeout",
        ),
        ("defaults:\n  queue_ms: 1\n  queue_ms: 2", ':3: found duplicate key "queue_ms"'),
        ("defaults:\n\tqueue_ms: 1", ":2: found a tab"),
        ("tools:\n  a, b: {}", ":2: tools.a, b: should be one tool's name"),
        ("defaults:\n  queue_ms:\xa01\n  idempotent: true", "no-break"),
        ("defaults: {}\n---\n", "expected a single document"),
        ("tools:\n  *_query: {}", "needs quotes"),
    ],
)
def test_mistakes_are_refused_never_ignored(write, text, told):
    with pytest.raises(ConfigError, match=re.escape(told)):
        AgentReach(policy=write("policy.yaml", text))


def test_files_that_cannot_be_read_name_the_cause(write, tmp_path):
    (tmp_path / "wide.yaml").write_text("defaults: {}", "utf-16")
    for path, told in (
        (tmp_path / "wide.yaml", "save it as UTF-8"),
        (tmp_path / "absent.yaml", "No such file"),
        (write("policy.txt", ""), "should end in"),
        (write("a.json", '{\n"defaults": {},\n}'), r"a.json:2: .*comma"),
        (write("b.json", '{"tools": {},\n"tools": {}}'), "b.json:2: found duplicate"),
        (write("c.toml", "[defaults]\nqueue_ms ="), "c.toml:2"),
    ):
        with pytest.raises(ConfigError, match=told):
            AgentReach(policy=path)


@pytest.mark.parametrize(
    "text",
    ["", "# nothing\n", "defaults:\ntools:\n  a:\n", "defaults:\n  limits:\n  sandbox: {read: }"],
)
def test_empty_sections_change_nothing(write, text):
    assert load(write("policy.yaml", text), "a").policy == load(write("none.json", "{}")).policy


def test_later_layers_win_key_by_key():
    policy = Policy(
        Section.in_code(
            {
                "defaults": {
                    "queue_ms": 1,
                    "timeout_ms": 1,
                    "limits": {"memory_mb": 1},
                    "sandbox.env": "A",
                },
                "tools": {
                    "report_daily": {"max_concurrency": 9},
                    "report_*": {"max_concurrency": 7, "queue_ms": 7, "timeout_profile": "heavy"},
                    "*_daily": {"queue_ms": 8, "sandbox": {"env": ["B"]}},
                    "other": {"idempotent": True},
                },
            },
            "policy",
        )
    )
    declared = read_layer(Section.in_code({"queue_ms": 2, "limits": {"result_mb": 2}}, "code"))
    got = policy.for_tool("report_daily", declared).policy
    assert (got.max_concurrency, got.queue_ms, got.timeout_seconds) == (9, 8, 30)
    assert (got.limits.memory_mb, got.limits.result_mb) == (1, 2)
    assert (got.sandbox.env, got.idempotent) == (("B",), False)
    assert policy.for_tool("plain", declared).policy.queue_ms == 2


def test_a_decorators_keywords_are_checked_too(reach):
    with pytest.raises(
        ConfigError, match=r"tool one: idempotant: unknown key\. Did you mean idempotent"
    ):
        reach.tool(lambda: 1, name="one", idempotant=True)
