"""Read an invalid value as the model plainly meant it. A valid one is never changed."""

import math
import re
from typing import Any

from reach_runtime.arguments.explain import MOST_PROBLEMS
from reach_runtime.arguments.parse import BadArguments, parse_json
from reach_runtime.arguments.place import Place
from reach_sandbox.wire.convert import Unsendable, to_json
from reach_sandbox.wire.plain import TooLarge

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,4000})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_WORDS = {"true": (True, "boolean"), "false": (False, "boolean"), "null": (None, "null")}
_BRACKETS = {"[": "array", "{": "object"}


def coerce(place: Place, value: Any) -> Any:
    if place.accepts(value):
        return value
    if type(value) is str:
        value = _decoded(value, place.types)
    if type(value) is dict:
        value = _coerce_fields(place, value)
    elif type(value) is list:
        value = _coerce_items(place, value)
    else:
        return value
    if place.branches and not place.accepts(value):
        kind = "object" if type(value) is dict else "array"
        fitting = [each for each in place.branches if kind in each.types or not each.types]
        for branch in fitting:
            candidate = coerce(branch, value)
            if len(fitting) == 1 or place.accepts(candidate):
                return candidate
    return value


def _coerce_items(place: Place, items: list[Any]) -> list[Any]:
    coerced, hopeless = [], 0
    for index, item in enumerate(items):
        places = place.of_item(index)
        coerced.append(_under_all(places, item))
        hopeless += not all(each.accepts(coerced[-1]) for each in places)
        if hopeless > MOST_PROBLEMS:
            return coerced + items[index + 1 :]
    return coerced


def _coerce_fields(place: Place, fields: dict[str, Any]) -> dict[str, Any]:
    coerced = {}
    for name, value in fields.items():
        places = place.of_property(name)
        is_unused = (value is None or value == "") and name not in place.required
        if not (is_unused and name in place.properties) or all(p.accepts(value) for p in places):
            coerced[name] = _under_all(places, value)
    return coerced


def _under_all(places: list[Place], value: Any) -> Any:
    for place in places:
        value = coerce(place, value)
    return value


def _decoded(text: str, types: set[str]) -> Any:
    """What a text stands for, if that is of a type that is wanted; otherwise the text."""
    word = text.strip()
    if _BRACKETS.get(word[:1]) in types:
        try:
            return to_json(parse_json(word), 8 * len(word), "", finite_only=True)[0]
        except BadArguments, Unsendable, TooLarge:
            return text
    if (meaning := _WORDS.get(word.lower())) and meaning[1] in types:
        return meaning[0]
    if types & {"integer", "number"} and (number := _NUMBER.fullmatch(word)):
        if not any(number.groups()):
            return int(word)
        if math.isfinite(value := float(word)):
            return value
    return text
