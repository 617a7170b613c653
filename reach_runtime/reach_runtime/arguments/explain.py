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

MOST_PROBLEMS = 8
_MOST_CHOICES = 40
_EXAMPLES = {
    "date": "2026-03-31",
    "date-time": "2026-03-31T14:30:00Z",
    "time": "14:30:00",
    "duration": "PT1H30M",
    "decimal": "19.90",
}


def explain(root: Place, value: Any, errors: Iterable[ValidationError]) -> list[str]:
    problems = (problem for error in errors for problem in _problems(root, value, error))
    return list(dict.fromkeys(islice(problems, MOST_PROBLEMS)))


def explain_unknown(path: Path, names: Iterable[str], known: Collection[str]) -> list[str]:
    legal = f"The legal names are {_listed(known)}." if known else "None is taken."
    problems = []
    for name in islice(names, MOST_PROBLEMS):
        guess = "".join(f" Did you mean {near!r}?" for near in near_names(name, known, 1))
        problems.append(f"{path_text([*path, name])}: unknown argument.{guess}")
    return [*problems, legal]


def _problems(root: Place, value: Any, error: ValidationError) -> Iterator[str]:
    path, kind = _path_in(value, error.instance_path), error.kind
    places = _places_at(root, path)
    if kind.name == "required":
        missing = [*path, kind.value]
        legal = _legal(_places_at(root, missing))
        yield f"{path_text(missing)}: is required, but missing{legal and f'; expected {legal}'}."
    elif kind.name == "additionalProperties":
        known = {name: None for place in places for name in place.names}
        yield from explain_unknown(path, kind.value, known)
    elif options := _missing_options(error):
        yield f"{path_text(path) or 'arguments'}: needs {', or '.join(options)}."
    elif branch := _nearest_branch(error):
        for inner in branch:
            yield from _problems(root, value, inner)
    else:
        is_choice = kind.name in ("type", "enum", "const", "anyOf")
        problem = error.message
        if is_choice and (legal := _legal(places)):
            problem = f"expected {legal}"
        elif kind.name == "format" and kind.value in _EXAMPLES:
            problem = f"expected a {kind.value} such as {_EXAMPLES[kind.value]}"
        yield f"{path_text(path) or 'arguments'}: got {preview(error.instance)}; {problem:.600}."


def _path_in(value: Any, steps: Path) -> Path:
    """The validator reports a key such as "007" as the index 7."""
    path: Path = []
    for step in steps:
        if isinstance(value, dict) and step not in value:
            step = next((key for key in value if key.lstrip("+0") == str(step).lstrip("0")), step)
        path.append(step)
        value = value.get(step) if isinstance(value, dict) else value[step]
    return path


def _missing_options(error: ValidationError) -> list[str]:
    """Of a failed union whose branches only lack fields, what each one lacks."""
    branches: list[list[ValidationError]] = getattr(error.kind, "context", [])
    lacking = [
        branch
        for branch in branches
        if branch
        and all(
            each.kind.name == "required" and each.instance_path == error.instance_path
            for each in branch
        )
    ]
    if len(lacking) < 2:
        return []
    return [" and ".join(each.kind.value for each in branch) for branch in lacking]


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
