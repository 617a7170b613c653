"""The object that an application holds."""

import os
import weakref
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Self, overload

from reach_policies.errors import ConfigError
from reach_policies.files.section import Section
from reach_policies.policy import Policy
from reach_runtime.model.listing import list_tools
from reach_runtime.registry.config import Config
from reach_runtime.registry.registry import Registry
from reach_runtime.registry.spec import ToolSpec
from reach_runtime.result import Result
from reach_runtime.state import state_folder
from reach_runtime.supervisor import loading
from reach_runtime.supervisor.batch import call_many
from reach_runtime.supervisor.supervisor import Supervisor
from reach_sandbox import CallContext
from reach_sandbox.pool.pool import Pool
from reach_sandbox.waiting.blocking import run_blocking
from reach_sandbox.waiting.steps import Steps

type FilePath = str | os.PathLike[str]
type Arguments = Mapping[str, Any] | str | bytes | None


class AgentReach:
    """Holds tools, and runs each call in a confined worker under a policy.

    It is safe to share between threads and event loops. No process starts until the first call.
    """

    def __init__(
        self,
        policy: FilePath | Mapping[str, Any] | Policy | None = None,
        *,
        state_dir: FilePath | None = None,
        max_processes: int | None = None,
        idle_seconds: float = 120,
    ) -> None:
        if max_processes is not None and max_processes < 2:
            raise ConfigError("max_processes must be at least 2: a template and a worker.")
        if not idle_seconds > 0:
            raise ConfigError("idle_seconds must be more than 0.")
        if isinstance(policy, str | os.PathLike):
            policy = Policy(Section.read(policy))
        elif not isinstance(policy, Policy):
            policy = Policy(Section.in_code(policy, "policy"))
        self._registry = Registry(policy, state_folder(state_dir))
        self._supervisor = Supervisor(self._registry, Pool(max_processes, idle_seconds))
        self._close = weakref.finalize(self, self._supervisor.close)

    @classmethod
    def from_config(cls, path: FilePath, policy: FilePath | None = None, **options: Any) -> Self:
        """Build from a config file. `policy` takes the place of the one that it names."""
        config = Config(path)
        reach = cls(policy or config.policy(), **options)
        config.fill(reach._registry)
        return reach

    @overload
    def tool[F: Callable[..., Any]](self, handler: F, /) -> F: ...
    @overload
    def tool[F: Callable[..., Any]](self, /, **options: Any) -> Callable[[F], F]: ...
    def tool(self, handler: Any = None, /, **options: Any) -> Any:
        """Register a function, which stays callable. Takes ToolSpec's fields and policy keys."""
        if handler is None:
            return lambda handler: self.tool(handler, **options)
        spec = ToolSpec.of(handler, options)
        self.register(spec, replace=self._registry.is_redefinition(spec))
        return handler

    def register(self, spec: ToolSpec, replace: bool = False) -> None:
        if replaced := self._registry.add(spec, replace):
            self._supervisor.pool.retire(replaced.job)

    def unregister(self, name: str) -> None:
        self._supervisor.pool.retire(self._registry.remove(name).job)

    def warm(self, *names: str) -> None:
        """Load these tools, or all, now. Raises ConfigError for one that cannot be loaded."""
        for tool in map(self._registry.get, names) if names else self._registry:
            run_blocking(loading.warm(self._supervisor.pool, tool))

    def execute(
        self,
        tool_name: str,
        params: Arguments = None,
        context: CallContext | None = None,
        timeout_override: float | None = None,
    ) -> Result:
        """Make one call. The override is in seconds, and can only shorten the timeout."""
        return run_blocking(self._supervisor.call(tool_name, params, context, timeout_override))

    async def invoke(
        self,
        tool_name: str,
        params: Arguments = None,
        context: CallContext | None = None,
        timeout_override: float | None = None,
    ) -> Result:
        """As `execute`, on asyncio or trio. Cancelling it stops the work."""
        steps = self._supervisor.call(tool_name, params, context, timeout_override)
        result: Result = await self._run_async(steps)
        return result

    def execute_many(
        self,
        calls: Iterable[tuple[str, Arguments]],
        context: CallContext | None = None,
        timeout_override: float | None = None,
    ) -> list[Result]:
        """Make calls side by side, within the gates. Results are in the order given."""
        return run_blocking(call_many(self._supervisor, calls, context, timeout_override))

    async def invoke_many(
        self,
        calls: Iterable[tuple[str, Arguments]],
        context: CallContext | None = None,
        timeout_override: float | None = None,
    ) -> list[Result]:
        steps = call_many(self._supervisor, calls, context, timeout_override)
        results: list[Result] = await self._run_async(steps)
        return results

    def tools_schema_for_llm(self, provider: str = "openai") -> list[dict[str, Any]]:
        """The `tools` list of a request to a model."""
        return run_blocking(list_tools(self._supervisor, provider))

    def close(self) -> None:
        """End every process and remove their scratch folders. Also done at exit."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import anyio.to_thread

        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close)

    @cached_property
    def _run_async(self) -> Callable[[Steps[Any]], Awaitable[Any]]:
        from reach_sandbox.waiting.asynchronous import run_async

        return run_async
