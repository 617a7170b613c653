"""Compile a JSON Schema so that it can neither reach outside nor stall the supervisor."""

import math
from functools import cached_property
from typing import Any, NoReturn
from urllib.parse import unquote

import jsonschema_rs

from reach_policies.errors import ConfigError
from reach_runtime.arguments.strings import PYTHON_FORMATS, PythonPattern
from reach_sandbox.wire.plain import path_text

_MAX_INLINE_WEIGHT = 20_000
_PATTERN_BYTES = 64 << 20
_LINEAR = {"pattern_options": jsonschema_rs.RegexOptions(size_limit=_PATTERN_BYTES)}
_BACKTRACKING = {"pattern_options": jsonschema_rs.FancyRegexOptions()}
_PYTHON_RE: dict[str, Any] = {"keywords": {"pattern": PythonPattern}}
_OPAQUE = ("$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems")


class Validator:
    def __init__(self, schema: Any, from_hints: bool = False) -> None:
        """A schema made from hints means its formats, and Python's \\w, which takes any script."""
        self.schema = schema
        common: dict[str, Any] = {
            "retriever": _refuse_to_fetch,
            "validate_formats": from_hints,
            "formats": PYTHON_FORMATS,
        }
        engines: list[dict[str, Any]] = [_LINEAR, _BACKTRACKING, _PYTHON_RE]
        if from_hints and r"\\w" in repr(schema):
            engines.insert(0, _PYTHON_RE)
        for engine in engines:
            self._options: dict[str, Any] = common | engine
            try:
                compiled = jsonschema_rs.validator_for(schema, mask="it", **self._options)
                break
            except ValueError as error:
                problem = str(error).partition("\n")[0]
        else:
            raise ConfigError(_explain(schema) or problem)
        # Such a schema can take exponential time on a small value, so it is run under a deadline.
        self.may_stall = engine is not _LINEAR or _weight(schema, schema, {}) > _MAX_INLINE_WEIGHT
        self.is_valid = compiled.is_valid
        self._compiled = compiled

    def errors(self, value: Any, only_first: bool) -> list[jsonschema_rs.ValidationError]:
        if not only_first:
            return list(self._compiled.iter_errors(value))
        try:
            self._compiled.validate(value)
        except jsonschema_rs.ValidationError as error:
            return [error]
        return []

    @cached_property
    def parts(self) -> jsonschema_rs.ValidatorMap:
        """A validator for each subschema, by JSON pointer."""
        return jsonschema_rs.validator_map_for(self.schema, **self._options)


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
    checker = dialect(dialect.META_SCHEMA, format_checker=dialect.FORMAT_CHECKER)
    error = exceptions.best_match(checker.iter_errors(schema))
    while error and error.context:  # of the forms that a keyword may take, the first is the usual
        error = error.context[0]
    return error and f"{path_text(list(error.absolute_path))}: {error.message:.300}"


def _refuse_to_fetch(address: str) -> NoReturn:
    raise ValueError("references to other documents are not followed")
