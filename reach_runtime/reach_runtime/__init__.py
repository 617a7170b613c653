"""Run an LLM agent's tools in pooled, kernel-confined worker processes.

Names are imported on first use, so that a handler which needs ToolError loads no supervisor.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reach_sandbox import CallContext, ToolError

if TYPE_CHECKING:
    from reach_policies.errors import ConfigError
    from reach_runtime.agent_reach import AgentReach
    from reach_runtime.registry.spec import ToolSpec
    from reach_runtime.result import CallFailed, Result

__all__ = [
    "AgentReach",
    "CallContext",
    "CallFailed",
    "ConfigError",
    "Result",
    "ToolError",
    "ToolSpec",
]

_HOMES = {
    "AgentReach": "reach_runtime.agent_reach",
    "CallFailed": "reach_runtime.result",
    "ConfigError": "reach_policies.errors",
    "Result": "reach_runtime.result",
    "ToolSpec": "reach_runtime.registry.spec",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
