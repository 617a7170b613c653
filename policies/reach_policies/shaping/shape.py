"""Apply a tool's output policy to a value: markup first, then length."""

from collections.abc import Callable, Collection
from typing import Any

from reach_policies.shaping.detect import find_html
from reach_policies.shaping.text import compact
from reach_policies.shaping.truncate import truncate


def shape(
    value: Any, html: str, keep_tags: Collection[str], max_chars: int | None
) -> tuple[Any, str | None]:
    """The value as the model should see it, and a note of what was cut."""
    if html != "keep":
        tags = keep_tags if html == "sanitize" else None
        value = _each_text(value, lambda text: clean(text, tags), max_chars)
    return truncate(value, max_chars) if max_chars else (value, None)


def clean(text: str, keep_tags: Collection[str] | None = None) -> str:
    """Strip the HTML in a text or, given tags to keep, sanitise it."""
    if not (found := find_html(text)):
        return text

    from reach_policies.shaping.html import sanitize, strip

    start, end, is_prose = found
    html = text[start:end].removeprefix("\ufeff")
    cleaned = strip(html, is_prose) if keep_tags is None else sanitize(html, is_prose, keep_tags)
    return text[:start] + cleaned + text[end:].rstrip()


def _each_text(value: Any, change: Callable[[str], str], max_chars: int | None) -> Any:
    kind = type(value)
    if kind is str:
        return change(value) if "<" in value else value
    if kind is dict:
        return {key: _each_text(item, change, max_chars) for key, item in value.items()}
    if kind is not list:
        return value
    changed, size = [], 0
    for item in value:
        changed.append(_each_text(item, change, max_chars))
        if max_chars and (size := size + len(compact(changed[-1]))) > max_chars:
            return changed + value[len(changed) :]  # the rest is about to be cut
    return changed
