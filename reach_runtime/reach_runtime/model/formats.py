"""Tool definitions in a provider's form."""

import copy
import hashlib
from typing import Any

_MAX_NAME = 64


def exported_name(name: str) -> str:
    """A stable name that providers accept. A call may use it in place of the tool's own."""
    if "." not in name and len(name) <= _MAX_NAME:
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{name.replace('.', '_')[:40]}_{digest}"


def openai_definition(name: str, description: str, schema: dict[str, Any]) -> dict[str, Any]:
    parameters = {"type": "object", "properties": {}} | copy.deepcopy(schema)
    function = {"name": exported_name(name), "description": description, "parameters": parameters}
    return {"type": "function", "function": function}
