"""The keys of a tool's policy and their legal values. The built-in values are in default.yaml."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

_PROFILE_MS = {"fast": 2_000, "normal": 8_000, "heavy": 30_000}
_RETRYABLE = (
    *("timeout", "worker_crashed", "resource_limit", "handler_error", "load_failed"),
    *("network_error", "upstream_error"),
)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def as_list(value: Any) -> Any:
    """People write one item bare, and leave an empty list blank."""
    return [] if value is None else [value] if isinstance(value, str) else value


def _retryable(name: str) -> str:
    if name in _RETRYABLE or re.fullmatch(r"http_[1-5]\d\d", name):
        return name
    raise ValueError(f"should be one of {', '.join(_RETRYABLE)} or http_<status>")


def _variable(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w.-]*", name):
        return name
    raise ValueError("should be a variable's name; its value comes from the environment")


_Number = BeforeValidator(_not_a_flag)
_List = BeforeValidator(as_list)
Positive = Annotated[float, Field(gt=0, le=1e9), _Number]
NotNegative = Annotated[float, Field(ge=0, le=1e9), _Number]
Count = Annotated[int, Field(ge=1, le=1_000_000_000), _Number]
Names = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], _List]


class Keys(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class RetryPolicy(Keys):
    max_attempts: Annotated[int, Field(ge=1, le=100), _Number]
    backoff_ms: NotNegative
    factor: Annotated[float, Field(ge=1, le=100), _Number]
    jitter: Annotated[float, Field(ge=0, le=1), _Number]
    max_backoff_ms: NotNegative
    retryable_error_types: Annotated[tuple[Annotated[str, AfterValidator(_retryable)], ...], _List]


class LimitsPolicy(Keys):
    memory_mb: Positive
    cpu_seconds: Positive | None
    processes: Count
    result_mb: Annotated[float, Field(gt=0, le=1024), _Number]


class SandboxPolicy(Keys):
    read: Names
    write: Names
    env: Annotated[tuple[Annotated[str, AfterValidator(_variable)], ...], _List]
    subprocess: bool
    isolation: Literal["tool", "tenant", "call"]
    enforce: bool


class ArgumentsPolicy(Keys):
    ignore: Names


class OutputPolicy(Keys):
    max_chars: Count | None
    html: Literal["strip", "sanitize", "keep"]
    keep_tags: Names


class ToolPolicy(Keys):
    timeout_profile: Literal["fast", "normal", "heavy"]
    timeout_ms: Positive | None
    load_timeout_ms: Positive
    max_concurrency: Count
    queue_ms: NotNegative
    idempotent: bool
    retry_policy: RetryPolicy
    limits: LimitsPolicy
    sandbox: SandboxPolicy
    arguments: ArgumentsPolicy
    output: OutputPolicy

    @property
    def timeout_seconds(self) -> float:
        return (self.timeout_ms or _PROFILE_MS[self.timeout_profile]) / 1000

    @property
    def can_affect_outside(self) -> bool:
        return bool(self.sandbox.write) or not self.sandbox.enforce


def dotted_keys(keys: type[Keys] = ToolPolicy, prefix: str = "") -> list[str]:
    found = []
    for name, field in keys.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Keys):
            found += dotted_keys(field.annotation, f"{prefix}{name}.")
        else:
            found.append(prefix + name)
    return found
