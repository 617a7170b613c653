"""Work out a tool's effective policy from its layers. Later wins, key by key."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from pydantic import ValidationError

from reach_policies.errors import near_names
from reach_policies.files.section import Section
from reach_policies.model import ToolPolicy, as_list, dotted_keys

type Layer = dict[str, Section]  # by dotted key

KEYS = dotted_keys()
TOP_KEYS = list(ToolPolicy.model_fields)
_GROUPS = {key.partition(".")[0] for key in KEYS if "." in key}
_PATTERN = re.compile(r"[\w.*?!\[\]-]+", re.ASCII)
_PATH_KEYS = ("sandbox.read", "sandbox.write")


class Effective(NamedTuple):
    policy: ToolPolicy
    origins: Layer


class Policy:
    """A policy file, checked in full when it is read."""

    def __init__(self, section: Section) -> None:
        self.file = section.file
        if isinstance(section.value, Mapping) and (stray := section.value.keys() & TOP_KEYS):
            raise dict(section.entries())[min(stray)].mistake("belongs under defaults or tools.")
        parts = dict(section.entries(known=("defaults", "tools")))
        self._defaults = read_layer(parts["defaults"]) if "defaults" in parts else {}
        entries = parts["tools"].entries() if "tools" in parts else ()
        self.entries: dict[str, Layer] = {}
        for pattern, entry in entries:
            if not _PATTERN.fullmatch(pattern):
                raise entry.mistake("should be one tool's name, or a pattern such as report_*.")
            self.entries[pattern] = read_layer(entry)

    def for_tool(self, name: str, declared: Layer | None = None) -> Effective:
        matching = [pattern for pattern in self.entries if fnmatchcase(name, pattern)]
        ordered = sorted(matching, key=lambda pattern: pattern == name)
        return _merge(self._defaults, declared or {}, *(self.entries[each] for each in ordered))


def read_layer(section: Section) -> Layer:
    layer = _flatten(section)
    _merge(layer)
    return layer


def _flatten(section: Section) -> Layer:
    layer: Layer = {}
    for key, setting in _settings(section, prefix=""):
        if key in layer:
            raise setting.mistake("is set twice.")
        layer[key] = setting
    if "timeout_profile" in layer:  # which then overrules an earlier layer's timeout_ms
        layer.setdefault("timeout_ms", replace(layer["timeout_profile"], value=None))
    return layer


def _settings(section: Section, prefix: str) -> Iterator[tuple[str, Section]]:
    for name, entry in section.entries():
        key = prefix + name
        if key in _GROUPS:
            yield from _settings(entry, f"{key}.")
        elif key in _PATH_KEYS:
            yield key, replace(entry, value=_absolute_paths(entry))
        elif key in KEYS:
            yield key, entry
        else:
            raise _unknown(entry, name, prefix)


def _unknown(entry: Section, name: str, prefix: str) -> Exception:
    here = (
        [key.removeprefix(prefix) for key in KEYS if key.startswith(prefix)] if prefix else TOP_KEYS
    )
    anywhere = {key.rpartition(".")[2]: key for key in KEYS}
    if name in anywhere:
        return entry.unknown([anywhere[name]], here)
    elsewhere = [anywhere[each] for each in near_names(name, anywhere, 1)]
    return entry.unknown(near_names(name, KEYS if "." in name else here, 1) or elsewhere, here)


def _absolute_paths(entry: Section) -> Any:
    paths = [entry.value] if isinstance(entry.value, os.PathLike) else as_list(entry.value)
    if not isinstance(paths, list | tuple | set) or not all(
        isinstance(each, str | os.PathLike) and each and "\0" not in str(each) for each in paths
    ):
        raise entry.mistake(f"should be a list of paths, not {entry.value!r:.60}.")
    return [entry.absolute(each) for each in paths]


def _merge(*layers: Layer) -> Effective:
    origins = _built_in().copy()
    for layer in layers:
        origins |= layer
    values: dict[str, Any] = {group: {} for group in _GROUPS}
    for key, setting in origins.items():
        group, _, name = key.rpartition(".")
        (values[group] if group else values)[name] = setting.value
    try:
        return Effective(ToolPolicy.model_validate(values), origins)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = error["loc"][: 2 if error["loc"][0] in _GROUPS else 1]
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        problem = problem.replace("a valid tuple", "a list")
        setting = origins[".".join(map(str, place))]
        raise setting.mistake(f"got {error['input']!r:.60}; it {problem}.") from None


@cache
def _built_in() -> Layer:
    file = Section.read(os.path.join(os.path.dirname(__file__), "default.yaml"))
    return _flatten(Section(file.value["defaults"], "built-in", file.folder))
