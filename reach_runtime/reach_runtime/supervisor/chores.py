"""Work on hostile data that could stall the supervisor. Past a small size, a worker does it."""

import gc
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import msgspec

from reach_policies.errors import TooNested
from reach_policies.shaping.shape import shape
from reach_runtime.arguments.checker import Checker
from reach_runtime.arguments.parse import BadArguments
from reach_sandbox import ToolError
from reach_sandbox.wire.plain import MAX_DEPTH

_decode = msgspec.json.Decoder().decode


def read_result(json: bytes) -> Any:
    """A worker's claim to have sent sound JSON is not taken on trust."""
    try:
        value = _decode(json)
        if len(json) > 2 * MAX_DEPTH:
            _check_depth(value)
    except ValueError, RecursionError:
        why = f"its result is not JSON within the limit of {MAX_DEPTH} levels"
        raise ToolError("invalid_result", f"The handler ran, but {why}.") from None
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if not (level := gc.get_referents(*level)):  # the contents of every container, at C speed
            return
    raise RecursionError


def shape_result(
    json: bytes, html: str, keep_tags: Collection[str], max_chars: int | None
) -> tuple[Any, str | None]:
    try:
        return shape(read_result(json), html, keep_tags, max_chars)
    except TooNested as error:
        raise ToolError("resource_limit", f"The handler ran, but {error}.") from None


def do_chore(json: bytes, recipe: str | None = None, **output: Any) -> msgspec.Raw:
    """The chore workers' handler: check arguments by a checker's recipe, or shape a result."""
    if recipe is None:
        return msgspec.Raw(msgspec.json.encode(shape_result(json, **output)))
    try:
        arguments, ignored, coerced = _checker(recipe).check(json)
    except BadArguments as error:
        raise ToolError("invalid_arguments", str(error)) from None
    return msgspec.Raw(msgspec.json.encode([msgspec.Raw(arguments), ignored, coerced]))


@lru_cache(maxsize=128)
def _checker(recipe: str) -> Checker:
    return Checker(*_decode(recipe))
