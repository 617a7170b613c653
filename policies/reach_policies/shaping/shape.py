"""Apply a tool's output policy to a value: markup first, then length."""

from collections.abc import Callable, Collection
from typing import Any

from reach_policies.shaping.detect import find_html
from reach_policies.shaping.truncate import truncate


def shape(
    value: Any, html: str, keep_tags: Collection[str], max_chars: int | None
) -> tuple[Any, str | None]:
    """The value as the model should see it, and a note of what was cut."""
    if html != "keep":
        tags = keep_tags if html == "sanitize" else None
        value = _each_text(value, lambda text: clean(text, tags))
    return truncate(value, max_chars) if max_chars else (value, None)


def clean(text: str, keep_tags: Collection[str] | None = None) -> str:
    """Strip the HTML in a text or, given tags to keep, sanitise it."""
    if not (found := find_html(text)):
        return text

    from reach_policies.shaping.html import sanitize, strip

    start, markup = found
    before = "" if text.lstrip("\ufeff \t\r\n").startswith("<") else text[:start].strip("\ufeff")
    if keep_tags is None:
        return before + strip(text[start:], markup)
    return before + sanitize(text[start:], markup, keep_tags)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    kind = type(value)
    if kind is str:
        return change(value) if "<" in value else value
    if kind is list:
        return [_each_text(item, change) for item in value]
    if kind is dict:
        return {key: _each_text(item, change) for key, item in value.items()}
    return value
