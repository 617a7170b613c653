"""The one shape that every call returns."""

from typing import Any

import msgspec

from reach_policies.shaping.text import render


class Result(dict[str, Any]):
    """A dict that json.dumps accepts. Its attributes are for the program, not the model."""

    __slots__ = ("_json", "handler_ms", "output")

    _json: bytes
    handler_ms: float  # spent inside a handler that returned
    output: str  # what the handler printed

    @property
    def ok(self) -> bool:
        return bool(self["status"] == "success")

    @property
    def text(self) -> str:
        """The one string to hand a model."""
        text = render(self["data"], self.get("truncation")) if self.ok else self["error_message"]
        if ignored := self.get("ignored_arguments"):
            return f"{text}\n[Ignored arguments: {', '.join(ignored)}]"
        return str(text)

    def unwrap(self) -> Any:
        """The whole value, neither stripped nor cut. Raises CallFailed if there is none."""
        if not self.ok:
            raise CallFailed(self)
        return msgspec.json.decode(self._json)


class CallFailed(Exception):
    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"{self.result['tool_name']}: {self.result['error_type']}: {self.result.text}"
