"""Finish valid arguments: fill in defaults, make 4.0 an int, and catch what a schema lets slip."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from reach_runtime.arguments.explain import explain_unknown
from reach_runtime.arguments.parse import BadArguments
from reach_runtime.arguments.place import Place
from reach_sandbox.wire.plain import path_text

_EXACT_UP_TO = 2**53
_MAY_CHANGE = frozenset({float, dict, list})


class _Plan(NamedTuple):
    only_integers: bool
    is_decimal: bool
    defaults: dict[str, Any]
    untouched: frozenset[str]  # properties with nothing to do anywhere inside them


class Completer:
    """Never changes what it is given, and returns the same object if there is nothing to do."""

    def __init__(self, root: Place, fill_defaults: bool) -> None:
        self._fill_defaults = fill_defaults
        self._plans: dict[Place, _Plan | None] = {}
        self._root = root
        self._watched: tuple[str, ...] | None = None
        if not (plan := self._plan(root)):
            self._watched = ()
        elif not (plan.defaults or root.branches or root.other_properties):
            self._watched = tuple(root.properties.keys() - plan.untouched)

    def complete(self, arguments: dict[str, Any]) -> Any:
        if self._watched is not None:  # the usual case, in which only a few fields can need work
            for name in self._watched:
                if type(arguments.get(name)) in _MAY_CHANGE:
                    break
            else:
                return arguments
        return self._complete(self._root, arguments, ())

    def _complete(self, place: Place, value: Any, path: tuple[str | int, ...]) -> Any:
        if not (plan := self._plans[place] if place in self._plans else self._plan(place)):
            return value
        only_integers, is_decimal, defaults, untouched = plan
        if type(value) is float:
            if is_decimal and float(f"{value:.15g}") != value:
                raise _rounded(value, path, "in quotes")
            return _as_integer(value, path) if only_integers else value
        given = value
        is_object = type(value) is dict
        if path and is_object and place.is_closed and not value.keys() <= place.names.keys():
            _refuse_misspellings(place, value, path)
        key: Any
        for key, item in given.items() if is_object else enumerate(given):
            if type(item) in _MAY_CHANGE and key not in untouched:
                for inner in place.of_property(key) if is_object else place.of_item(key):
                    if (done := self._complete(inner, item, (*path, key))) is not item:
                        value = value.copy() if value is given else value
                        value[key] = item = done
        for branch in place.branches:
            if branch.accepts(given):
                value = self._complete(branch, value, path)
                break
        if defaults and is_object and not defaults.keys() <= value.keys():
            filled = value | {name: each for name, each in defaults.items() if name not in value}
            if not place.branches or place.accepts(filled):  # as in "a city or else coordinates"
                return filled
        return value

    def _plan(self, place: Place) -> _Plan | None:
        defaults = {
            name: part.schema["default"]
            for name, places in place.properties.items()
            for each in places
            for part in reversed(each.parts)
            if self._fill_defaults and "default" in part.schema
        }
        untouched = frozenset(
            name
            for name, places in place.properties.items()
            if not any(map(self._has_work, places))
        )
        only_integers = "integer" in place.types and "number" not in place.types
        plan = _Plan(only_integers, _is_decimal(place), defaults, untouched)
        return self._plans.setdefault(place, plan if self._has_work(place) else None)

    def _has_work(self, place: Place) -> bool:
        return any(
            "integer" in each.types
            or _is_decimal(each)
            or (each.is_closed and each.schema.get("additionalProperties") is not False)
            or (self._fill_defaults and each is not place and "default" in each.schema)
            for each in place.everything_within
        )


def _as_integer(number: float, path: tuple[str | int, ...]) -> float | int:
    if not number.is_integer():
        return number
    if abs(number) >= _EXACT_UP_TO:
        raise _rounded(number, path, "with no point or exponent")
    return int(number)


def _rounded(number: float, path: tuple[str | int, ...], how: str) -> BadArguments:
    return BadArguments(
        f"{path_text(path)}: got {number!r}, which may have been rounded;"
        f" write all its digits, {how}."
    )


def _is_decimal(place: Place) -> bool:
    return any(each.schema.get("format") == "decimal" for each in place.alternatives)


def _refuse_misspellings(place: Place, fields: dict[str, Any], path: tuple[str | int, ...]) -> None:
    """A nested object may hold undeclared names, but not one that is nearly an absent one."""
    absent = tuple(name for name in place.names if name not in fields)
    for name in fields:
        if name not in place.names and _is_nearly(name[:100], absent):
            raise BadArguments(" ".join(explain_unknown(list(path), [name], place.names)))


@lru_cache(maxsize=1024)
def _is_nearly(name: str, names: tuple[str, ...]) -> bool:
    return bool(get_close_matches(name, names, 1, cutoff=0.82))
