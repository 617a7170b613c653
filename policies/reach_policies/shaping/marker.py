MARKER = "[TOOL_EXECUTION_FAILED]"
_FAILED = "The call did not succeed; do not guess its result."
_UNKNOWN = (
    "The outcome is unknown: the call may have had its effect. Check before repeating it, and do"
    " not guess its result."
)


def mark_failure(message: str, outcome_unknown: bool, max_chars: int | None) -> str:
    """Say unmistakably that a call failed. Only the message is cut, and never below 300."""
    advice = _UNKNOWN if outcome_unknown else _FAILED
    message = message.strip() or "No reason was given."
    if max_chars and len(message) > (room := max(max_chars - len(MARKER + advice) - 3, 300)):
        note = f"… [cut from {len(message):,} characters]"
        message = message[: room - len(note)] + note
    stop = "" if message[-1] in ".!?。！？" else "."
    return f"{MARKER} {message}{stop} {advice}"
