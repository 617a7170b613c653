"""Run the handlers beside this file under policy.yaml, and show what a model would be told."""

import logging
import textwrap
from pathlib import Path

from reach_runtime import AgentReach, ToolSpec

HERE = Path(__file__).resolve().parent
SALES = {"path": str(HERE / "sales.csv")}
CALLS = [
    ("Summarise a CSV file that the policy grants", "summarise_sales", SALES),
    ("Return a server's HTML error page", "fetch_error_page", {"status": 502}),
    ("Loop for ever", "loop_for_ever", {}),
    ("Eat memory", "eat_memory", {}),
    ("Segfault", "segfault", {}),
    ("Read a file that it was not granted", "read_file", SALES),
    ("And the runtime carries on", "summarise_sales", SALES),
]

logging.getLogger("reach_runtime").setLevel(logging.ERROR)  # tracebacks are logged as warnings

with AgentReach(policy=HERE / "policy.yaml") as reach:
    for name in {name for _, name, _ in CALLS}:
        reach.register(ToolSpec(name=name, handler=f"{HERE / 'handlers.py'}:{name}"))
    reach.warm()

    for title, name, arguments in CALLS:
        result = reach.execute(name, arguments)
        print(f"{title}: {name}")
        print(f"  {result.get('error_type', 'success')} in {result['elapsed_ms']:.1f} ms")
        print(textwrap.indent(result.text, "  | ", lambda _: True), end="\n\n")
