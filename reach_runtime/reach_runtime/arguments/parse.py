"""Turn whatever was passed as arguments into a plain object. Nothing is ever completed by guess."""

import json
import re
from collections import Counter
from typing import Any

from reach_sandbox.wire.convert import Unsendable, to_json
from reach_sandbox.wire.messages import MEGABYTE
from reach_sandbox.wire.plain import MAX_DEPTH, TooLarge, valid_text

MAX_BYTES = 16 * MEGABYTE
_TOO_LARGE = f"The arguments are over the limit of {MAX_BYTES // MEGABYTE} MB."
_UNFINISHED = re.compile(r"|t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][+-]?|\\?u[0-9a-fA-F]{0,4}")


class BadArguments(Exception):
    """Its message is written for the model."""


def read_arguments(given: Any) -> tuple[dict[str, Any], bytes]:
    """The arguments, and their JSON."""
    if type(given) is not dict:
        if isinstance(given, str | bytes | bytearray):
            given = parse_json(as_text(given).strip() or "null")
        if isinstance(given, str) and given.lstrip().startswith("{"):  # encoded twice
            given = parse_json(given.strip())
        if given is None:
            given = {}
    try:
        arguments, encoded = to_json(given, MAX_BYTES, "", finite_only=True)
    except TooLarge:
        raise BadArguments(_TOO_LARGE) from None
    except Unsendable as error:
        raise BadArguments(f"The argument {error}.") from None
    if type(arguments) is not dict:
        raise BadArguments(f"The arguments must be a JSON object; got {preview(arguments)}.")
    return arguments, encoded


def as_text(given: str | bytes | bytearray) -> str:
    if len(given) > MAX_BYTES:
        raise BadArguments(_TOO_LARGE)
    try:
        return valid_text(given) if isinstance(given, str) else given.decode()
    except UnicodeDecodeError:
        raise BadArguments("The arguments are not UTF-8 text.") from None


def parse_json(text: str) -> Any:
    """Takes text with no space around it."""
    try:
        value, end = _decode(text)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, len(text) - len(text[end:].lstrip()))
        return value
    except json.JSONDecodeError as error:
        rest = text[error.pos :]
        if error.msg.startswith("Unterminated string") or _UNFINISHED.fullmatch(rest):
            raise BadArguments(
                f"The arguments look truncated: the JSON stops after {text[-40:]!r}. Send the"
                " whole call again, shorter if need be."
            ) from None
        raise BadArguments(
            f"The arguments are not valid JSON: {error.msg} at character {error.pos},"
            f" {rest[:40]!r}."
        ) from None
    except RecursionError:
        raise BadArguments(f"The arguments nest deeper than the limit of {MAX_DEPTH}.") from None
    except ValueError:
        raise BadArguments("An integer is over the limit of 4,300 digits.") from None


def preview(value: Any, most: int = 80) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= most else f"{text[:most]}…"


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
        raise BadArguments(f"The key {preview(name)} is given twice (a duplicate); send it once.")
    return fields


_decode = json.JSONDecoder(object_pairs_hook=_without_duplicates).raw_decode
