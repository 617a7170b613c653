"""Say what is wrong so that a model can correct it: the field, what came, and what is legal."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from reach_policies.errors import near_names
from reach_runtime.arguments.parse import preview
from reach_runtime.arguments.place import Place
from reach_sandbox.wire.plain import path_text

type Path = list[str | int]

_MOST_PROBLEMS = 8
_MOST_CHOICES = 40
_EXAMPLES = {
    "date": "2026-03-31",
    "date-time": "2026-03-31T14:30:00Z",
    "time": "14:30:00",
    "duration": "PT1H30M",
}


def explain(root: Place, errors: Iterable[ValidationError]) -> list[str]:
    problems = (problem for error in errors for problem in _problems(root, error))
    return list(dict.fromkeys(islice(problems, _MOST_PROBLEMS)))


def explain_unknown(path: Path, names: Iterable[str], known: Collection[str]) -> list[str]:
    legal = f"The legal names are {_listed(known)}." if known else "None is taken."
    problems = []
    for name in islice(names, _MOST_PROBLEMS):
        guess = "".join(f" Did you mean {near!r}?" for near in near_names(name, known, 1))
        problems.append(f"{path_text([*path, name])}: unknown argument.{guess}")
    return [*problems, legal]


def _problems(root: Place, error: ValidationError) -> Iterator[str]:
    path, kind = error.instance_path, error.kind
    places = _places_at(root, path)
    if kind.name == "required":
        missing = [*path, kind.value]
        legal = _legal(_places_at(root, missing))
        yield f"{path_text(missing)}: is required, but missing{legal and f'; expected {legal}'}."
    elif kind.name == "additionalProperties":
        known = {name: None for place in places for name in _names(place)}
        yield from explain_unknown(path, kind.value, known)
    elif branch := _nearest_branch(error):
        for inner in branch:
            yield from _problems(root, inner)
    else:
        is_choice = kind.name in ("type", "enum", "const", "anyOf")
        problem = error.message
        if is_choice and (legal := _legal(places)):
            problem = f"expected {legal}"
        elif kind.name == "format" and kind.value in _EXAMPLES:
            problem = f"expected a {kind.value} such as {_EXAMPLES[kind.value]}"
        yield f"{path_text(path) or 'arguments'}: got {preview(error.instance)}; {problem:.600}."


def _nearest_branch(error: ValidationError) -> list[ValidationError] | None:
    """Of a failed union, the branch that the value was most likely meant for."""
    branches: list[list[ValidationError]] = getattr(error.kind, "context", [])
    depth = len(error.instance_path)

    def is_another_kind(each: ValidationError) -> bool:
        return each.kind.name in ("type", "enum", "const") and len(each.instance_path) == depth

    def distance(branch: list[ValidationError]) -> tuple[int, int]:
        return sum(each.kind.name == "const" for each in branch), len(branch)

    fitting = [branch for branch in branches if not any(map(is_another_kind, branch))]
    return min(fitting, key=distance, default=None)


def _places_at(root: Place, path: Path) -> list[Place]:
    places = [root]
    for step in path:
        inner = (
            each.of_item(step) if isinstance(step, int) else each.of_property(step)
            for place in places
            for each in place.alternatives
        )
        places = list(dict.fromkeys(each for found in inner for each in found))
    return places


def _names(place: Place) -> Iterator[str]:
    for each in place.alternatives:
        yield from each.schema.get("properties", ())


def _legal(places: list[Place]) -> str:
    choices = [each for place in places for each in place.choices]
    free = {
        name
        for place in places
        for each in place.branches or [place]
        if not each.choices
        for name in each.types
    }
    return " or ".join([f"one of {_listed(choices)}"] * bool(choices) + sorted(free))


def _listed(values: Collection[Any]) -> str:
    shown = ", ".join(preview(each, 60) for each in islice(values, _MOST_CHOICES))
    more = len(values) - _MOST_CHOICES
    return f"{shown} and {more} more" if more > 0 else shown
