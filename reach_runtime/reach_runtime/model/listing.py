"""The list of tools that goes into a request to a model."""

from typing import Any

from reach_policies.errors import ConfigError
from reach_runtime.model.formats import openai_definition
from reach_runtime.supervisor.call import Call
from reach_runtime.supervisor.loading import describe
from reach_runtime.supervisor.supervisor import Supervisor
from reach_sandbox.fault import Fault
from reach_sandbox.waiting.steps import Steps


def list_tools(supervisor: Supervisor, provider: str) -> Steps[list[dict[str, Any]]]:
    """A tool whose hints cannot be read is logged and left out, so that the rest can be used."""
    if provider != "openai":
        raise ConfigError(f'Unknown provider {provider!r}. The one provider is "openai".')
    definitions = []
    for tool in supervisor.registry:
        try:
            checker = tool.checker or (
                yield from describe(supervisor.pool, tool, Call(tool.name, None))
            )
        except Fault:
            continue
        definitions.append(openai_definition(tool.name, tool.description or "", checker.schema))
    return definitions
