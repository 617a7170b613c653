"""Build a registry from a config file."""

import importlib.util
import os
import sys
from dataclasses import replace

from reach_policies.files.section import Section
from reach_policies.policy import TOP_KEYS, Policy
from reach_runtime.registry.registry import Registry
from reach_runtime.registry.spec import ToolSpec

_TOOL_KEYS = ("name", "description", "parameters", "handler", "setup")


class Config:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = Section.read(path)
        self._parts = dict(self._file.entries(known=("policy", "tools", "modules")))

    def policy(self) -> Policy:
        section = self._parts.get("policy", replace(self._file, value=None))
        if isinstance(section.value, str):
            section = Section.read(section.absolute(section.value))
        return Policy(section)

    def fill(self, registry: Registry) -> None:
        registry.protected[str(self._file.file)] = "the config"
        for entry in self._items("modules"):
            for spec in _specs_in(entry):
                registry.add(spec, declaration=entry)
        for entry in self._items("tools"):
            fields = dict(entry.entries(known=(*_TOOL_KEYS, *TOP_KEYS, "policy")))
            if missing := {"name", "handler"} - fields.keys():
                raise entry.mistake(f"needs a {min(missing)}.")
            spec = ToolSpec(**{key: fields[key].value for key in fields.keys() & _TOOL_KEYS})
            policy = {key: each.value for key, each in fields.items() if key in TOP_KEYS}
            if policy and "policy" in fields:
                raise entry.mistake(f"has {min(policy)} outside its policy; move it in.")
            registry.add(spec, False, entry, fields.get("policy") or replace(entry, value=policy))

    def _items(self, key: str) -> list[Section]:
        return list(self._parts[key].items()) if key in self._parts else []


def _specs_in(entry: Section) -> list[ToolSpec]:
    """Import a file, which is as trusted as the config that names it."""
    file = entry.absolute(entry.as_text())
    name = f"reach_config_{os.path.basename(file).removesuffix('.py')}"
    found = importlib.util.spec_from_file_location(name, file)
    if not (found and found.loader):
        raise entry.mistake(f"{entry.value} is not a Python file.")
    sys.path.append(os.path.dirname(file))
    sys.modules[name] = module = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except Exception as error:
        raise entry.mistake(f"could not be imported: {type(error).__name__}: {error}") from error
    return [each for each in vars(module).values() if isinstance(each, ToolSpec)]
