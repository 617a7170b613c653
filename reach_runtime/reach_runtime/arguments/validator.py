"""Compile a JSON Schema so that it can neither reach outside nor stall the supervisor."""

import math
from datetime import datetime, time
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import unquote

import jsonschema_rs

from reach_policies.errors import ConfigError
from reach_sandbox.wire.plain import path_text

_MAX_INLINE_WEIGHT = 20_000
_OPAQUE = ("$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems")


class Validator:
    def __init__(self, schema: Any, check_formats: bool = False) -> None:
        self.schema = schema
        self._options: dict[str, Any] = {
            "retriever": _refuse_to_fetch,
            "mask": "it",
            "pattern_options": jsonschema_rs.RegexOptions(),  # linear time
        }
        if check_formats:
            self._options |= {"validate_formats": True, "formats": _PYTHON_FORMATS}
        # Such a schema can take exponential time on a small value, so it is run under a deadline.
        self.may_stall = _weight(schema, schema, {}) > _MAX_INLINE_WEIGHT
        try:
            compiled = jsonschema_rs.validator_for(schema, **self._options)
        except ValueError:
            self.may_stall = True  # or else it is wrong, which the next line finds
            self._options["pattern_options"] = jsonschema_rs.FancyRegexOptions()
            compiled = self._compile_or_explain()
        self.is_valid = compiled.is_valid
        self.errors = compiled.iter_errors

    @cached_property
    def parts(self) -> jsonschema_rs.ValidatorMap:
        """A validator for each subschema, by JSON pointer."""
        return jsonschema_rs.validator_map_for(self.schema, **self._options)

    def _compile_or_explain(self) -> jsonschema_rs.Validator:
        try:
            return jsonschema_rs.validator_for(self.schema, **self._options | {"mask": None})
        except ValueError as error:
            raise ConfigError(_explain(self.schema) or str(error).partition("\n")[0]) from None


def follow(root: Any, reference: str) -> tuple[str, Any] | None:
    """The pointer and subschema that a local $ref names."""
    pointer, found = unquote(reference), root
    if pointer != "#" and not pointer.startswith("#/"):
        return None
    for step in pointer.split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        try:
            found = found[int(step) if isinstance(found, list) else step]
        except LookupError, TypeError, ValueError:
            return None
    return pointer, found


def _weight(node: Any, root: Any, known: dict[int, float]) -> float:
    """How many nodes it has with references written out. Recursion, or doubt, is infinite."""
    if not isinstance(node, dict | list):
        return 0
    if id(node) not in known:
        known[id(node)] = math.inf
        inner = list(node.values()) if isinstance(node, dict) else node
        if isinstance(node, dict):
            if any(key in node for key in _OPAQUE) or ("$id" in node and node is not root):
                return math.inf
            if isinstance(reference := node.get("$ref"), str):
                if not (target := follow(root, reference)):
                    return math.inf
                inner.append(target[1])
        known[id(node)] = 1 + sum(_weight(each, root, known) for each in inner)
    return known[id(node)]


def _explain(schema: Any) -> str | None:
    """jsonschema says better which keyword is wrong, but is slow to import."""
    from jsonschema import Draft202012Validator, exceptions, validators

    dialect = validators.validator_for(schema, Draft202012Validator)
    error = exceptions.best_match(dialect(dialect.META_SCHEMA).iter_errors(schema))
    while error and error.context:  # of the forms that a keyword may take, the first is the usual
        error = error.context[0]
    return error and f"{path_text(list(error.absolute_path))}: {error.message:.300}"


def _refuse_to_fetch(address: str) -> NoReturn:
    raise ValueError("references to other documents are not followed")


def _parses_as(kind: type[datetime] | type[time]) -> Any:
    def check(text: str) -> bool:
        try:
            kind.fromisoformat(text)
        except ValueError:
            return False
        return True

    return check


# RFC 3339 demands an offset, which Python's types do not.
_PYTHON_FORMATS = {"date-time": _parses_as(datetime), "time": _parses_as(time)}
