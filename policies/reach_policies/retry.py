"""Whether a failed attempt may be repeated, and after how long."""

from typing import Protocol

from reach_policies.model import ToolPolicy


class Failure(Protocol):
    kind: str
    may_pass: bool
    started: bool
    cut_off: bool
    code: str | None


def is_retryable(policy: ToolPolicy, failure: Failure) -> bool:
    """What the model is told: the fault may pass, and repeating the call is safe."""
    safe = not failure.started or policy.idempotent or not policy.can_affect_outside
    return failure.may_pass and safe


def is_outcome_unknown(policy: ToolPolicy, failure: Failure) -> bool:
    return failure.cut_off and policy.can_affect_outside


def pause_before_retry(
    policy: ToolPolicy, failure: Failure, attempts: int, chance: float
) -> float | None:
    """Seconds to wait, or None for no retry. `chance` is a random number from 0 to 1."""
    retry = policy.retry_policy
    if (
        attempts >= retry.max_attempts
        or failure.kind not in retry.retryable_error_types
        or (failure.started and not policy.idempotent)
        or (failure.code is not None and not failure.may_pass)  # the handler called it final
    ):
        return None
    pause_ms = min(retry.backoff_ms * retry.factor ** (attempts - 1), retry.max_backoff_ms)
    return pause_ms * (1 + retry.jitter * chance) / 1000
