"""A registered tool: its declaration, checked and joined with its policy."""

from collections.abc import Mapping
from typing import Any

from reach_policies.errors import ConfigError
from reach_policies.files.section import Section
from reach_policies.model import ToolPolicy
from reach_policies.policy import Effective
from reach_runtime.arguments.checker import Checker
from reach_runtime.registry.parameters import as_schema
from reach_runtime.registry.spec import ToolSpec
from reach_sandbox.handler.description import description_of, schema_of
from reach_sandbox.handler.reference import anchored
from reach_sandbox.handler.signature import read_signature
from reach_sandbox.pool.job import Function, Job
from reach_sandbox.wire.messages import Grants, Limits


class Tool:
    def __init__(self, spec: ToolSpec, effective: Effective, declaration: Section) -> None:
        self.name = spec.name
        self.policy, self.origins = effective
        self.timeout_seconds = self.policy.timeout_seconds
        self.description = spec.description
        self.checker: Checker | None = None  # until a string handler's hints have been read
        try:
            self.job = _job(spec, self.policy, declaration.folder)
            self._read_declaration(spec.parameters)
        except (ConfigError, TypeError, ValueError, RecursionError) as error:
            raise declaration.mistake(f"{error}.") from error

    def learn(self, description: str, schema: Any) -> None:
        """Take what was read from the handler, for whatever was not declared."""
        if self.checker is None:
            self.checker = Checker(as_schema(schema), True, self.policy.arguments.ignore)
        if self.description is None:
            self.description = description

    def _read_declaration(self, parameters: Mapping[str, Any] | None) -> None:
        if not isinstance(self.description, str | None):
            raise TypeError(f"description should be text, not {self.description!r:.60}")
        if parameters is not None:
            self.checker = Checker(as_schema(parameters), False, self.policy.arguments.ignore)
        handler, setup = self.job.handler, self.job.setup
        if callable(handler):
            signature = read_signature(handler, setup)  # which refuses a mistaken setup
            self.learn(description_of(handler), None if self.checker else schema_of(signature))


def _job(spec: ToolSpec, policy: ToolPolicy, folder: str) -> Job:
    def function(value: object, role: str) -> Function:
        if isinstance(value, str):
            return anchored(value, folder)
        if callable(value):
            return value
        raise TypeError(f'{role} should be a function or "file.py:func", not {value!r:.60}')

    if not isinstance(spec.setup, Mapping | None):
        raise TypeError(f"setup should map parameters to functions, not be {spec.setup!r:.60}")
    setup = {name: function(each, f"setup {name}") for name, each in (spec.setup or {}).items()}
    sandbox = policy.sandbox
    return Job(
        function(spec.handler, "handler"),
        setup,
        Grants(sandbox.read, sandbox.write, sandbox.env, sandbox.subprocess, sandbox.enforce),
        Limits(**dict(policy.limits), load_seconds=policy.load_timeout_ms / 1000),
        sandbox.isolation,
    )
