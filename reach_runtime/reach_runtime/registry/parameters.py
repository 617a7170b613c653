"""Bring the ways of writing a tool's parameters to one JSON Schema."""

from typing import Any

import msgspec

from reach_policies.errors import ConfigError
from reach_sandbox.wire.convert import Unsendable, to_json
from reach_sandbox.wire.messages import MEGABYTE
from reach_sandbox.wire.plain import TooLarge


def as_schema(parameters: Any) -> dict[str, Any]:
    try:
        schema = msgspec.json.decode(to_json(parameters, MEGABYTE, "parameters")[1])
    except Unsendable as error:
        raise ConfigError(str(error)) from None
    except TooLarge:
        raise ConfigError("parameters is over the limit of 1 MB") from None
    if not isinstance(schema, dict):
        raise ConfigError(f"parameters should be a JSON Schema, not {parameters!r:.60}")
    if schema.get("$schema") == "http://json-schema.org/schema#":  # which means "the latest"
        del schema["$schema"]
    if not _is_schema(schema):
        schema = {"properties": schema}
    if schema.get("type", "object") != "object":
        raise ConfigError(
            f'parameters should have the type "object", not {schema["type"]!r}. For a parameter'
            ' named "type", write {"type": {"type": "string"}}'
        )
    if isinstance(properties := schema.get("properties"), dict):
        for name, each in properties.items():
            if isinstance(each, str):
                properties[name] = {"type": each}
            elif isinstance(each, dict) and isinstance(each.get("required"), bool):
                required = schema.get("required", [])
                if each.pop("required") and isinstance(required, list) and name not in required:
                    schema["required"] = [*required, name]
    return {"type": "object"} | schema


def _is_schema(mapping: dict[str, Any]) -> bool:
    """Or else a mapping of properties, which may be named "type" or "properties" too."""
    properties = mapping.get("properties")
    return (
        any(isinstance(mapping.get(word), str) for word in ("type", "$ref", "$schema"))
        or any(isinstance(value, list) for value in mapping.values())
        or (
            isinstance(properties, dict)
            and all(isinstance(each, dict | bool | str) for each in properties.values())
            and not isinstance(properties.get("type"), str)
        )
    )
