"""Shrink a value to a number of characters, keeping it whole JSON and saying what was cut."""

import re
from bisect import bisect_right
from typing import Any

from reach_policies.shaping.text import compact, render

_LEAST_SHARE = 60  # of a field that is cut; with less it says nothing
_MOST_CUTS = 5
_PAGING = re.compile("cursor|next|total|more", re.IGNORECASE)
_CURSOR_WARNING = "Any cursor or count here refers to the whole list."


def truncate(value: Any, max_chars: int) -> tuple[Any, str | None]:
    """The value, and a note if anything was cut. The note takes up to half of the room."""
    if len(render(value)) <= max_chars:
        return value, None
    room = max_chars
    while True:
        cutter = _Cutter()
        data = cutter.text(value, room, "", len) if type(value) is str else cutter.fit(value, room)
        note = cutter.note(max_chars // 5)
        excess = len(render(data, note)) - max_chars
        if excess <= 0 or room <= max_chars // 2:
            return data, note
        room = max(room - max(excess, max_chars // 100), max_chars // 2)


def _size(value: Any) -> int:
    return len(compact(value))


class _Cutter:
    def __init__(self) -> None:
        self._cuts: list[str] = []
        self._cut_inner_list = False

    def note(self, room: int) -> str | None:
        shown = self._cuts[:1]
        for cut in self._cuts[1:]:
            if sum(map(len, shown)) + len(cut) > room or len(shown) == _MOST_CUTS:
                shown.append(f"and {len(self._cuts) - len(shown)} more cuts")
                break
            shown.append(cut)
        warning = (
            f" {_CURSOR_WARNING}" if self._cut_inner_list and room > len(_CURSOR_WARNING) else ""
        )
        return f"Shown: {'; '.join(shown)}.{warning}" if shown else None

    def fit(self, value: Any, room: int, path: str = "") -> Any:
        if type(value) is str:
            return self.text(value, room, path, _size)
        if type(value) is list:
            return self._list(value, room, path)
        return self._dict(value, room, path) if type(value) is dict else value

    def text(self, text: str, room: int, path: str, measure: Any) -> str:
        if len(text) <= room and measure(text) <= room:
            return text
        lengths = range(1, min(room, len(text)))
        length = bisect_right(lengths, room, key=lambda n: measure(text[:n] + "…"))
        self._record(path, f"the first {length:,} of {len(text):,} characters")
        return text[:length] + "…"

    def _list(self, items: list[Any], room: int, path: str) -> list[Any]:
        count, left = 0, room - 1
        while count < len(items) and (size := _size(items[count]) + 1) <= left:
            count, left = count + 1, left - size
        # An item is shown in part only where whole ones would leave most of the room unused.
        in_part = (
            count < len(items)
            and left >= max(room // 2, _LEAST_SHARE)
            and _can_shrink(items[count])
        )
        if count + in_part < len(items):
            self._cut_inner_list |= bool(path)
            self._record(path, f"the first {count + in_part:,} of {len(items):,} items")
        last = [self.fit(items[count], left - 1, f"{path}[{count}]")] if in_part else []
        return items[:count] + last

    def _dict(self, fields: dict[str, Any], room: int, path: str) -> dict[str, Any]:
        sizes = {key: _size(value) for key, value in fields.items()}
        least = {
            key: _size(key)
            + 2
            + (min(size, _LEAST_SHARE) if _can_shrink(fields[key]) and _rank(key, size) else size)
            for key, size in sizes.items()
        }
        chosen, spare = [], room - 1
        for key in sorted(fields, key=lambda key: _rank(key, sizes[key])):
            if least[key] <= spare:
                chosen.append(key)
                spare -= least[key]
        if len(chosen) < len(fields):
            self._record(path, f"{len(chosen):,} of {len(fields):,} fields")

        # The rest of the room is shared out evenly, and what one does not need goes to the others.
        kept = {}
        for done, key in enumerate(sorted(chosen, key=sizes.__getitem__)):
            base = least[key] - _size(key) - 2
            share = base + spare // (len(chosen) - done)
            value = fields[key]
            if sizes[key] > share:
                value = self.fit(value, share, f"{path}.{key}" if path else key)
            kept[key] = value
            spare -= _size(value) - base
        return {key: kept[key] for key in fields if key in kept}

    def _record(self, path: str, what: str) -> None:
        place = path if len(path) <= 50 else f"…{path[-50:]}"
        self._cuts.append(f"{what} of {place}" if path else what)


def _rank(key: str, size: int) -> int:
    """Which fields keep their place when not all can: cursors and counts, then other small ones."""
    return 0 if size < 500 and _PAGING.search(key) else 1 if size <= _LEAST_SHARE else 2


def _can_shrink(value: Any) -> bool:
    return type(value) in (str, list, dict)
