"""Plain JSON values: the only kind that is sent as arguments or results."""

from typing import Any

MAX_DEPTH = 100


class NotPlain(Exception):
    pass


class TooLarge(Exception):
    pass


def room_after(value: Any, room: int, depth: int = MAX_DEPTH) -> int:
    """Check that a value is plain, and take the least that its JSON can need from `room`.

    Counting stops a huge or self-repeating value before any time goes into encoding it.
    """
    kind = type(value)
    if kind is dict:
        for key in value:
            if type(key) is not str:
                raise NotPlain
        items = value.values()
    else:
        items = value if kind is list else (value,)
    room -= 2 * len(items)
    if room < 0:
        raise TooLarge
    if not depth:
        raise NotPlain
    for item in items:
        kind = type(item)
        if kind is str:
            room -= len(item)
        elif kind is int or kind is bool or item is None:
            pass
        elif kind is float:
            if item - item:  # NaN or infinite
                raise NotPlain
        elif kind is dict or kind is list:
            room = room_after(item, room, depth - 1)
        else:
            raise NotPlain
    if room < 0:
        raise TooLarge
    return room


def valid_text(text: str) -> str:
    """Replace lone surrogates, which no model provider accepts, with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def path_text(path: list[str | int] | tuple[str | int, ...]) -> str:
    """A place inside a value, as in orders[2].total."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in path)
    return "".join(steps).removeprefix(".")
