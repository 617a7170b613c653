"""Where Python's reading of a string differs from the validator's own."""

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from typing import Any


class PythonPattern:
    """The pattern keyword, by Python's more forgiving rules. It can backtrack without end."""

    def __init__(self, parent: dict[str, Any], pattern: str, path: list[str | int]) -> None:
        self._pattern = re.compile(pattern)

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not self._pattern.search(instance):
            raise ValueError(f'it does not match "{self._pattern.pattern}"')


def _parsed_by(parse: Callable[[str], object], start: str) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            parse(text)
        except ValueError, ArithmeticError:
            return False
        return bool(re.match(start, text))

    return check


PYTHON_FORMATS: dict[str, Callable[[str], bool]] = {
    # No offset is needed. Dashes are, or pydantic would read 20260101 as a Unix time.
    "date-time": _parsed_by(datetime.fromisoformat, r"\d{4}-\d\d-\d\d"),
    "time": _parsed_by(time.fromisoformat, r"\d\d:"),
    "decimal": _parsed_by(Decimal, r"[-+]?[.0-9]"),
    # Left to the type, which takes more than the RFC does.
    "duration": lambda text: text.lstrip("-").startswith("P"),
    "uri": bool,
    "email": bool,
}
