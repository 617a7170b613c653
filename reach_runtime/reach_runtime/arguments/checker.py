"""One tool's arguments: from what was passed to the JSON that its worker is sent."""

from collections.abc import Sequence
from typing import Any

import msgspec

from reach_runtime.arguments.coerce import coerce
from reach_runtime.arguments.complete import Completer
from reach_runtime.arguments.explain import explain, explain_unknown
from reach_runtime.arguments.parse import BadArguments, read_arguments
from reach_runtime.arguments.place import Place
from reach_runtime.arguments.validator import Validator

# The JSON; the names that were dropped; and those whose values were coerced.
type Checked = tuple[bytes, Sequence[str], Sequence[str]]

_INLINE_BYTES = 128 * 1024
_OPENERS = ("patternProperties", "unevaluatedProperties", "additionalProperties")


class Checker:
    def __init__(self, schema: dict[str, Any], from_hints: bool, ignore: Sequence[str]) -> None:
        """A schema made from hints leaves defaults to Python, and means its formats."""
        self.schema = schema
        self.recipe = msgspec.json.encode([schema, from_hints, ignore])  # to build it elsewhere
        self._validator = Validator(schema, check_formats=from_hints)
        self._root = Place.root(self._validator)
        self._complete = Completer(fill_defaults=not from_hints).complete
        places = self._root.alternatives
        self._known = dict.fromkeys(
            name
            for place in places
            for word in ("properties", "required")
            for name in place.schema.get(word, ())
        ).keys()
        self._ignore = set(ignore) - self._known
        # A misspelled name is refused unless the schema itself makes room for others.
        self._is_closed = any("properties" in place.schema for place in places) and not any(
            place.has_unfollowed_reference()
            or any(place.schema.get(word, False) is not False for word in _OPENERS)
            for place in places
        )

    def check(self, given: Any, quickly: bool = False) -> Checked | None:
        """Raises BadArguments. With `quickly`, returns None rather than risk taking long."""
        if quickly and (
            self._validator.may_stall
            or (
                type(given) is not dict
                and isinstance(given, str | bytes)
                and len(given) > _INLINE_BYTES
            )
        ):
            return None
        original, json = read_arguments(given)
        arguments = original
        ignored: Sequence[str] = ()
        coerced: Sequence[str] = ()
        if self._ignore and (ignored := sorted(self._ignore.intersection(original))):
            arguments = {name: each for name, each in original.items() if name not in ignored}
        if not (
            (not self._is_closed or arguments.keys() <= self._known)
            and self._validator.is_valid(arguments)
        ):
            if quickly and len(json) > _INLINE_BYTES:
                return None
            arguments, coerced = self._mend(arguments)
        arguments = self._complete(self._root, arguments)
        return json if arguments is original else msgspec.json.encode(arguments), ignored, coerced

    def _mend(self, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
        unknown = [name for name in given if self._is_closed and name not in self._known]
        declared = {name: given[name] for name in given if not unknown or name in self._known}
        arguments = coerce(self._root, declared)
        problems = explain_unknown([], unknown, self._known) if unknown else []
        problems += explain(self._root, self._validator.errors(arguments))
        if problems:
            raise BadArguments(f"Invalid arguments. {' '.join(problems)}")
        return arguments, [name for name in given if arguments.get(name, ...) != given[name]]
