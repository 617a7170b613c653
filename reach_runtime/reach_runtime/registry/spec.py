from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class ToolSpec:
    """A tool, as it is declared. What is left out is read from the handler."""

    name: str
    description: str | None = None
    parameters: Mapping[str, Any] | None = None
    """A JSON Schema, or a bare mapping of properties."""
    handler: Callable[..., Any] | str | None = None
    """A callable, "pkg.mod:func" or "file.py:func". A string is only imported in the sandbox."""
    policy: Mapping[str, Any] | None = None
    setup: Mapping[str, Callable[[], Any] | str] | None = None
    """Functions called once in each worker, whose results are passed as these parameters."""

    @classmethod
    def of(cls, handler: Callable[..., Any], options: Mapping[str, Any]) -> Self:
        """From a decorator's keywords. Those that are not fields are policy keys."""
        names = {field.name for field in fields(cls)}
        given = {key: value for key, value in options.items() if key in names}
        keys = {key: value for key, value in options.items() if key not in names}
        given["policy"] = {**(given.get("policy") or {}), **keys}
        given.setdefault("name", getattr(handler, "__name__", None))
        return cls(handler=handler, **given)
