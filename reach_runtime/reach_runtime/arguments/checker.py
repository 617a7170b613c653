"""One tool's arguments: from what was passed to the JSON that its worker is sent."""

from collections.abc import Sequence
from typing import Any

import msgspec

from reach_runtime.arguments.coerce import coerce
from reach_runtime.arguments.complete import Completer
from reach_runtime.arguments.explain import explain, explain_unknown
from reach_runtime.arguments.parse import BadArguments, as_text, read_arguments
from reach_runtime.arguments.place import Place
from reach_runtime.arguments.validator import Validator

# The JSON; the names that were dropped; and those whose values were coerced.
type Checked = tuple[bytes, Sequence[str], Sequence[str]]

_INLINE_VALID, _INLINE_TEXT, _INLINE_INVALID = 512 * 1024, 128 * 1024, 2 * 1024


class Slow(Exception):
    def __init__(self, json: bytes) -> None:
        self.json = json


class Checker:
    def __init__(self, schema: dict[str, Any], from_hints: bool, ignore: Sequence[str]) -> None:
        """A schema made from hints leaves defaults to Python."""
        self.schema = schema
        self.recipe = msgspec.json.encode([schema, from_hints, ignore])  # to build it elsewhere
        self._validator = Validator(schema, from_hints)
        self._root = Place.root(self._validator)
        self._complete = Completer(self._root, fill_defaults=not from_hints).complete
        self._known = self._root.names.keys()
        self._is_closed = self._root.is_closed
        self._ignore = set(ignore) - self._known

    def check(self, given: Any, quickly: bool = False) -> Checked:
        """Raises BadArguments or, with `quickly`, Slow rather than risk taking long."""
        if type(given) is not dict and quickly and _length(given) > _INLINE_TEXT:
            raise Slow(as_text(given).encode())
        original, json = read_arguments(given)
        if quickly and (
            self._validator.may_stall or (len(json) > _INLINE_VALID and _is_nested(original))
        ):
            raise Slow(json)
        arguments = original
        ignored: Sequence[str] = ()
        coerced: Sequence[str] = ()
        if self._ignore and (ignored := sorted(self._ignore.intersection(original))):
            arguments = {name: each for name, each in original.items() if name not in ignored}
        if not (
            (not self._is_closed or arguments.keys() <= self._known)
            and self._validator.is_valid(arguments)
        ):
            is_large = len(json) > _INLINE_INVALID
            if quickly and is_large:
                raise Slow(json)
            arguments, coerced = self._mend(arguments, is_large)
        arguments = self._complete(arguments)
        return json if arguments is original else msgspec.json.encode(arguments), ignored, coerced

    def _mend(self, given: dict[str, Any], is_large: bool) -> tuple[dict[str, Any], list[str]]:
        unknown = [name for name in given if self._is_closed and name not in self._known]
        declared = {name: given[name] for name in given if not unknown or name in self._known}
        arguments = coerce(self._root, declared)
        problems = explain_unknown([], unknown, self._known) if unknown else []
        errors = self._validator.errors(arguments, only_first=is_large)
        if problems := problems + explain(self._root, arguments, errors):
            raise BadArguments(f"Invalid arguments. {' '.join(problems)}")
        return arguments, [name for name in given if arguments.get(name, ...) != given[name]]


def _length(given: Any) -> int:
    return len(given) if isinstance(given, str | bytes) else 0


def _is_nested(arguments: dict[str, Any]) -> bool:
    """A few long strings are quick to check, whatever their size."""
    return len(arguments) > 1000 or any(type(each) in (dict, list) for each in arguments.values())
