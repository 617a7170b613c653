"""Turn an exception into plain data: a message for the model, a traceback for the developer."""

import traceback

from reach_sandbox.handler.errors import ToolError
from reach_sandbox.inside.denials import explain_denial
from reach_sandbox.wire.convert import Unsendable
from reach_sandbox.wire.messages import Failed, Grants, Limits
from reach_sandbox.wire.plain import TooLarge, valid_text

_MAX_CHARS = 60_000


def describe_failure(number: int, error: BaseException, grants: Grants, limits: Limits) -> Failed:
    if isinstance(error, MemoryError):
        return over_memory(number, limits)
    if isinstance(error, ToolError):
        message = _text(getattr(error, "message", error))
        code = _text(getattr(error, "code", type(error).__name__))[:100]
        retryable = bool(getattr(error, "retryable", False))
        return Failed(number, "handler_error", message, code=code, retryable=retryable)
    if grants.enforce and (denial := explain_denial(error, grants)):
        if not isinstance(error, OSError | KeyError):  # it was wrapped, perhaps with good advice
            denial += f" The handler raised {_summary(error):.500}"
        return Failed(number, "sandbox_denied", _text(denial), _traceback(error))
    return Failed(number, "handler_error", _summary(error)[:_MAX_CHARS], _traceback(error))


def invalid_result(number: int, error: Exception, limits: Limits) -> Failed:
    if isinstance(error, TooLarge):
        why = f"its result is over the limit of {limits.result_mb:g} MB (limits.result_mb)."
        return Failed(number, "resource_limit", f"The handler ran, but {why}")
    if isinstance(error, Unsendable):
        return Failed(number, "invalid_result", _text(f"The handler ran, but {error}."))
    why = f"its result could not be read: {_summary(error):.1000}"
    return Failed(number, "invalid_result", f"The handler ran, but {why}", _traceback(error))


def over_memory(number: int, limits: Limits) -> Failed:
    return Failed(number, "resource_limit", limits.exceeded("memory"), retire=True)


def _summary(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(_summary, error.exceptions[:5]))
    if isinstance(error, SystemExit):
        return f"The handler called sys.exit({_text(error)})."
    name, text = type(error).__name__, _text(error)
    if isinstance(error, FileNotFoundError) and str(error.filename or "/")[0] != "/":
        text += ". A relative path starts in the tool's private scratch folder"
    return f"{name}: {text}" if text else name


def _text(value: object) -> str:
    try:
        return valid_text(str(value)[:_MAX_CHARS])
    except Exception:
        return "(its message could not be read)"


def _traceback(error: BaseException) -> str:
    lines = traceback.format_exception(error, limit=-100)
    return valid_text("".join(line[:4000] for line in lines)[-_MAX_CHARS:])
