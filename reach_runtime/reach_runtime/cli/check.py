"""What `reach check` finds."""

import json
import os
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Any

from reach_policies.policy import KEYS, Effective
from reach_runtime import AgentReach, ConfigError
from reach_runtime.supervisor.call import inert


def report(reach: AgentReach, names: list[str]) -> dict[str, Any]:
    registry = reach._registry
    policy = registry.policy
    tools = [registry.get(name) for name in names] or list(registry)
    found: dict[str, Any] = {}
    errors, warnings = [], []
    for tool in tools:
        found[tool.name] = {"policy": _settings(Effective(tool.policy, tool.origins))}
        try:
            reach.warm(tool.name)
            found[tool.name]["carries"] = tool.job.parcel[1]
        except ConfigError as error:
            errors.append(str(error))
    if not tools:  # a policy by itself: show what each of its entries would give
        for pattern, title in {"": "(defaults)", **{each: each for each in policy.entries}}.items():
            effective = policy.for_tool(pattern)
            found[title] = {"policy": _settings(effective)}
            sandbox = effective.policy.sandbox
            absent = (path for path in (*sandbox.read, *sandbox.write) if not os.path.exists(path))
            warnings += [f"{title} is granted {path}, which does not exist." for path in absent]
    elif not names:
        warnings = [
            f"The policy entry {pattern!r} matches no tool."
            for pattern in policy.entries
            if not any(fnmatchcase(tool.name, pattern) for tool in tools)
        ]
    return {"tools": found, "warnings": warnings, "errors": errors}


def as_text(report: dict[str, Any]) -> str:
    lines = []
    for name, tool in report["tools"].items():
        lines.append(name)
        for key, setting in tool["policy"].items():
            value = json.dumps(setting["value"], ensure_ascii=False)
            lines.append(f"  {key:<35} {value:<12} {setting['origin']}")
        if tool.get("carries"):
            lines.append(f"  carries a copy of: {', '.join(tool['carries'])}")
        lines.append("")
    lines += [f"Warning: {warning}" for warning in report["warnings"]]
    lines += [f"Error: {inert(error).lstrip()}" for error in report["errors"]] or ["No mistakes."]
    return "\n".join(lines)


def _settings(effective: Effective) -> dict[str, Any]:
    settings = {}
    for key in KEYS:
        value = attrgetter(key)(effective.policy)
        if key == "timeout_ms" and value is None:
            value, origin = effective.policy.timeout_seconds * 1000, "timeout_profile"
        else:
            origin = effective.origins[key].where()
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        settings[key] = {"value": value, "origin": origin}
    return settings
