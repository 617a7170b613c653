"""Parse each format, and find the line of a key in it."""

import json
import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

type Path = Sequence[str | int]


class Malformed(Exception):
    def __init__(self, problem: str, line: int | None) -> None:
        super().__init__(problem)
        self.line = line


class Format(NamedTuple):
    parse: Callable[[str], Any]
    line_of: Callable[[str, Path], int | None]


class _DatesAsText(SafeConstructor):
    pass


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    return yaml


def _parse_yaml(text: str) -> Any:
    try:
        return _yaml().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error)
        if problem.startswith("but "):
            problem = f"{getattr(error, 'context', '')}, {problem}"
        elif "'\\t'" in problem:
            problem = "found a tab; YAML is indented with spaces"
        elif "alias" in f"{getattr(error, 'context', '')} {problem}":
            problem += '; a pattern that starts with * needs quotes, as in "*_query"'
        elif odd := re.search("(?m)^[^#\n]*?(:[\xa0\u3000]|：)", text):
            line = text.count("\n", 0, odd.end()) + 1
            problem += f"; line {line} has a full-width colon, or a no-break space after a colon"
        raise Malformed(problem, mark.line + 1 if mark else None) from None
    except ValueError as error:  # a value that does not fit its tag
        raise Malformed(str(error), None) from None


@lru_cache(maxsize=4)  # `reach check` asks for the line of every key of every tool
def _yaml_nodes(text: str) -> Any:
    return _yaml().compose(text)


def _yaml_line(text: str, path: Path) -> int | None:
    try:
        node, line = _yaml_nodes(text), None
    except YAMLError:  # JSON that YAML cannot read
        return None
    for step in path:
        if node.id == "sequence" and isinstance(step, int):
            key = node = node.value[step]
        elif node.id == "mapping" and (found := [p for p in node.value if p[0].value == step]):
            key, node = found[-1]
        else:
            break  # it came through a merge key
        line = key.start_mark.line + 1
    return line


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique) if text.strip() else None
    except json.JSONDecodeError as error:
        raise Malformed(error.msg, error.lineno) from None
    except KeyError as error:
        _parse_yaml(text.replace("\t", " "))  # which knows the line
        raise Malformed(f"found duplicate key {error}", None) from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in pairs:
        if key in found:
            raise KeyError(key)
        found[key] = value
    return found


def _json_line(text: str, path: Path) -> int | None:
    return _yaml_line(text.replace("\t", " "), path)


def _parse_toml(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Malformed(error.msg, error.lineno) from None


def _toml_line(text: str, path: Path) -> int | None:
    """tomllib keeps no positions, so bisect for the first statement after which the key exists."""
    lines = text.split("\n")

    def defined_by(count: int) -> bool:
        for end in range(count, len(lines) + 1):  # to the end of a value that spans lines
            try:
                value = tomllib.loads("\n".join(lines[:end]))
                for step in path:
                    value = value[step]  # type: ignore[index]
            except tomllib.TOMLDecodeError:
                continue
            except LookupError:
                return False
            break
        return True

    return bisect_left(range(len(lines)), True, key=defined_by) or None


FORMATS = {
    ".yaml": Format(_parse_yaml, _yaml_line),
    ".yml": Format(_parse_yaml, _yaml_line),
    ".json": Format(_parse_json, _json_line),
    ".toml": Format(_parse_toml, _toml_line),
}
