from collections.abc import AsyncIterable, Iterable
from typing import Any, Self

from reach_sandbox.wire.convert import Unsendable, to_json
from reach_sandbox.wire.plain import TooLarge


class Items:
    """A generator's items, each encoded as it comes, since the generator may reuse it."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._json = bytearray(b"[")
        self._count = 0
        self._problem: Exception | None = None

    def collect(self, generator: Iterable[Any]) -> Self:
        for item in generator:
            if not self._add(item):
                break
        return self

    async def collect_async(self, generator: AsyncIterable[Any]) -> Self:
        async for item in generator:
            if not self._add(item):
                break
        return self

    def _add(self, item: Any) -> bool:
        room = self._max_bytes - len(self._json) - 1
        try:
            self._json += to_json(item, room, f"result[{self._count}]")[1] + b","
        except (Unsendable, TooLarge) as problem:
            self._problem = problem
        self._count += 1
        return self._problem is None

    def json(self) -> bytes:
        if self._problem:
            raise self._problem
        return bytes(self._json.removesuffix(b",") + b"]")
