"""The application's own code behaves in a worker as it does at home."""

import pytest

PRELUDE = """
import dataclasses, enum, functools, pickle, typing, msgspec, pydantic
from reach_runtime import AgentReach
UNUSED_SECRET = "made-up" + "-secret"
"""
CHECK = """
reach = AgentReach()
reach.tool(tool)
assert reach.execute("tool").unwrap() == tool()
assert UNUSED_SECRET.encode() not in reach._registry.get("tool").job.parcel[0]
print("same")
"""
SOURCES = {
    "forward references": """
        @dataclasses.dataclass
        class Node:
            next: Node | None = None
        class Order(pydantic.BaseModel):
            item: Item
            other: "Item | None" = None
        class Item(pydantic.BaseModel):
            n: int
        def tool(): return [Node(Node()).next.next, Order(item={"n": "1"}).item.n]
    """,
    "structs": """
        class Base(msgspec.Struct, rename="camel", tag=True):
            item_id: int
            tags: list[str] = []
            def __post_init__(self): self.item_id += 1
        class Line(Base):
            n: int = 1
            def double(self): return 2 * self.n
        def tool():
            line = msgspec.json.decode(msgspec.json.encode(Line(1)), type=Line)
            return [msgspec.to_builtins(line), line.double()]
    """,
    "aliases": """
        type Ids = list[int]
        UserId = typing.NewType("UserId", int)
        def tool(ids: Ids = [1]):
            return [UserId(1), pydantic.TypeAdapter(Ids).validate_python(["2"])]
    """,
    "decorators": """
        @functools.singledispatch
        def show(value): return "other"
        @show.register
        def _(value: int): return [show(None)]
        @pydantic.validate_call
        def add(a: int): return a + 1
        def tool(): return [show(1), add("1")]
    """,
    "enum attributes": """
        class Planet(enum.Enum):
            EARTH = (5.9, 6.3)
            def __init__(self, mass, radius): self.mass = mass
        def tool(): return pickle.loads(pickle.dumps(Planet.EARTH)).mass
    """,
}


@pytest.mark.parametrize("case", SOURCES)
def test_it_gives_the_same_answer_and_takes_no_unused_global(python, write, case):
    source = write("body.txt", SOURCES[case]).read_text()
    assert python(write("app.py", PRELUDE + source + CHECK)) == "same"


def test_a_module_imported_in_the_handler_shares_its_classes(python, write):
    write("shop/__init__.py", "")
    write("shop/models.py", "class Problem(Exception): pass\nclass Missing(Problem): pass")
    write("shop/service.py", "from .models import Missing\ndef find(): raise Missing")
    source = """
from shop.models import Problem
def tool():
    from shop.service import find
    try:
        find()
    except Problem:
        return "caught"
"""
    assert python(write("app.py", PRELUDE + source + CHECK)) == "same"


EVERYTHING = globals()


def test_a_modules_whole_namespace_never_travels(run):
    assert "every global" in run(lambda: len(EVERYTHING)).text
