"""The one string that a model is given for a value."""

from typing import Any

import msgspec

_encode = msgspec.json.Encoder().encode


def compact(value: Any) -> str:
    return _encode(value).decode()


def render(data: Any, cut: str | None = None) -> str:
    """Text as it is, and all else as JSON; never blank. A note of a cut leaves the JSON whole."""
    if type(data) is str and data and not data.isspace():
        return f"{data}\n[Truncated. {cut}]" if cut else data
    return compact({"data": data, "truncated": cut} if cut else data)
