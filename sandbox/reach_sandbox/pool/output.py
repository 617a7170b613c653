_KEPT_BYTES = 16_384  # of the start, and again of the end


class Output:
    """What a process has printed: its start and its end, however much came between."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self.kept += chunk
        if (excess := len(self.kept) - 2 * _KEPT_BYTES) > 0:
            del self.kept[_KEPT_BYTES : _KEPT_BYTES + excess]
            self._dropped += excess

    def take(self) -> str:
        if self._dropped:
            self.kept[_KEPT_BYTES:_KEPT_BYTES] = f"\n[{self._dropped:,} bytes cut]\n".encode()
        text = self.kept.decode(errors="replace")
        self.kept, self._dropped = bytearray(), 0
        return text
