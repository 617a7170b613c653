"""Many calls, side by side within their gates."""

from collections import defaultdict, deque
from collections.abc import Iterable
from time import monotonic
from typing import Any

from msgspec.structs import replace

from reach_runtime.result import Result
from reach_runtime.supervisor.supervisor import Supervisor
from reach_sandbox import CallContext
from reach_sandbox.waiting.steps import Steps, Wait
from reach_sandbox.waiting.together import together

_TURN_SECONDS = 0.004  # warm calls never wait, so a lane gives way this often


def call_many(
    supervisor: Supervisor,
    calls: Iterable[tuple[str, Any]],
    context: CallContext | None,
    timeout_override: float | None,
) -> Steps[list[Result]]:
    calls = list(calls)
    results: dict[int, Result] = {}
    queues: dict[Any, deque[int]] = defaultdict(deque)
    for index, (name, _) in enumerate(calls):
        queues[supervisor.registry.by_name.get(str(name))].append(index)

    def lane(queue: deque[int]) -> Steps[None]:
        turn_ends = monotonic() + _TURN_SECONDS
        while queue:
            index = queue.popleft()
            own = _context_for(index, context)
            results[index] = yield from supervisor.call(*calls[index], own, timeout_override, True)
            if queue and monotonic() > turn_ends:
                yield Wait(0)
                turn_ends = monotonic() + _TURN_SECONDS

    most = supervisor.pool.max_processes - 1
    yield from together(
        [
            lane(queue)
            for tool, queue in queues.items()
            for _ in range(min(len(queue), tool.policy.max_concurrency if tool else 1, most))
        ]
    )
    return [results[index] for index in range(len(calls))]


def _context_for(index: int, context: CallContext | None) -> CallContext | None:
    if context is None or context.idempotency_key is None:
        return context
    return replace(context, idempotency_key=f"{context.idempotency_key}#{index}")
