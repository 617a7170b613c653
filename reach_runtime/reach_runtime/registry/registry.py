"""The tools of one runtime, by name."""

import os
import re
import sys
import threading
from collections.abc import Iterator

from reach_policies.errors import ConfigError, near_names
from reach_policies.files.section import Section
from reach_policies.policy import Policy, read_layer
from reach_runtime.model.formats import exported_name
from reach_runtime.registry.spec import ToolSpec
from reach_runtime.registry.tool import Tool
from reach_sandbox.confinement.paths import is_within
from reach_sandbox.fault import Fault
from reach_sandbox.handler.reference import file_of

_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_MOST_NAMES = 20


class Registry:
    def __init__(self, policy: Policy, state_dir: str) -> None:
        self.policy = policy
        self.by_name: dict[str, Tool] = {}  # under the name that a model is shown, too
        self.protected = {
            state_dir: "the state folder",
            os.path.dirname(os.__file__): "the interpreter",
            sys.prefix: "the interpreter",
        }
        if policy.file:
            self.protected[policy.file] = "the policy"
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Tool]:
        return iter(dict.fromkeys(self.by_name.copy().values()))

    def add(
        self,
        spec: ToolSpec,
        replace: bool = False,
        declaration: Section | None = None,
        policy: Section | None = None,
    ) -> Tool | None:
        """Returns the tool that it replaces. The sections say where in a file it was declared."""
        if not isinstance(spec, ToolSpec):
            raise ConfigError("register() takes a ToolSpec. For a function, use reach.tool(f).")
        in_code = Section.in_code(spec.policy, f"tool {spec.name!s:.128}")
        declaration = declaration or in_code
        if not (isinstance(spec.name, str) and _NAME.fullmatch(spec.name)):
            raise declaration.mistake(
                f"{spec.name!r:.150} cannot be a tool's name. Give one of 1 to 128 letters,"
                " digits, '_', '-' or '.'."
            )
        effective = self.policy.for_tool(spec.name, read_layer(policy or in_code))
        tool = Tool(spec, effective, declaration)
        self._check_write_grants(tool)
        names = (tool.name, exported_name(tool.name))
        with self._lock:
            for old in filter(None, map(self.by_name.get, names)):
                if not (replace and old.name == tool.name):
                    raise declaration.mistake(
                        f"there is already a tool named {old.name}; to replace it, pass"
                        " replace=True."
                    )
            replaced = self.by_name.get(tool.name)
            self.by_name.update(dict.fromkeys(names, tool))
        return replaced

    def is_redefinition(self, spec: ToolSpec) -> bool:
        """Whether this is a registered function defined again, as when a notebook cell is rerun."""
        old = self.by_name.get(spec.name)
        is_named = getattr(spec.handler, "__name__", "<lambda>") != "<lambda>"
        return (
            old is not None
            and is_named
            and all(
                getattr(old.job.handler, part, None) == getattr(spec.handler, part, ...)
                for part in ("__module__", "__qualname__")
            )
        )

    def remove(self, name: str) -> Tool:
        with self._lock:
            tool = self.get(name)
            for each in {tool.name, exported_name(tool.name)}:
                del self.by_name[each]
        return tool

    def get(self, name: str) -> Tool:
        if tool := self.by_name.get(name):
            return tool
        raise ConfigError(self.unknown(name).message)

    def unknown(self, name: str) -> Fault:
        names = [tool.name for tool in self]
        if near := near_names(name, names):
            advice = f"Did you mean {' or '.join(near)}?"
        else:
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            advice = f"The tools are: {', '.join(names[:_MOST_NAMES]) or 'none'}{more}."
        return Fault("unknown_tool", f"There is no tool named {name!r}. {advice}")

    def _check_write_grants(self, tool: Tool) -> None:
        """A tool that could rewrite any of these would be out of the sandbox on the next run."""
        protected = self.protected.copy()
        if isinstance(tool.job.handler, str) and (file := file_of(tool.job.handler)):
            protected[file] = "the handler's code"
        for granted in tool.policy.sandbox.write:
            for path, what in protected.items():
                if is_within(os.path.realpath(path), os.path.realpath(granted)):
                    raise tool.origins["sandbox.write"].mistake(
                        f"{granted} covers {what} ({path}). Grant a folder of its own."
                    )
