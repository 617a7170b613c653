"""Make ordinary Python values plain: Decimal, dates, sets, bytes, models, arrays and tables."""

import base64
import dataclasses
import sys
from collections.abc import Iterator, Mapping, MappingView, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Rational
from os import PathLike, fsdecode
from typing import Any, NoReturn
from uuid import UUID

import msgspec

from reach_sandbox.wire.plain import (
    MAX_DEPTH,
    NotPlain,
    TooLarge,
    path_text,
    room_after,
    valid_text,
)

_encode = msgspec.json.Encoder().encode
_MAX_DIGITS = 4300  # Python's own limit for reading an integer
_TOO_MANY_DIGITS = 10**_MAX_DIGITS


class Unsendable(Exception):
    """Says where in the value the trouble is, and what it is."""


def to_json(value: Any, max_bytes: int, name: str, finite_only: bool = False) -> tuple[Any, bytes]:
    """The plain form of a value and its JSON. Raises Unsendable or TooLarge."""
    try:
        room_after(value, max_bytes)
        json = _encode(value)
    except NotPlain, ValueError:  # the latter for lone surrogates and endless integers
        value = _Converter(max_bytes, name, finite_only).plain(value)
        json = _encode(value)
    if len(json) > max_bytes:
        raise TooLarge
    return value, json


class _Converter:
    def __init__(self, room: int, name: str, finite_only: bool) -> None:
        self._room = room
        self._finite_only = finite_only
        self._path: list[str | int] = [name]
        self._open: set[int] = set()

    def plain(self, value: Any) -> Any:
        kind = type(value)
        self._room -= len(value) + 2 if kind is str else 2
        if self._room < 0:
            raise TooLarge
        if kind is str:
            return valid_text(value)
        if kind is bool or value is None:
            return value
        if kind is int:
            if abs(value) >= _TOO_MANY_DIGITS:
                self._refuse(f"is an integer of more than {_MAX_DIGITS:,} digits")
            return value
        if kind is float:
            if value - value and self._finite_only:
                self._refuse(f"is {value}, which is not a JSON number")
            return None if value - value else value

        simpler = value if kind is dict or kind is list else _simpler(value)
        if simpler is NotImplemented:
            self._refuse(f"is of type {kind.__name__}, which has no JSON form")
        if not isinstance(simpler, dict | list | Iterator):
            return self.plain(simpler)
        if id(value) in self._open:
            self._refuse("contains itself (a cycle)")
        if len(self._path) > MAX_DEPTH:
            del self._path[4:]
            self._refuse(f"nests deeper than the limit of {MAX_DEPTH} levels")
        self._open.add(id(value))
        self._path.append(0)
        converted = self._object(simpler) if isinstance(simpler, dict) else self._array(simpler)
        self._path.pop()
        self._open.remove(id(value))
        return converted

    def _array(self, items: Any) -> list[Any]:
        converted = []
        for self._path[-1], item in enumerate(items):
            converted.append(self.plain(item))
        return converted

    def _object(self, mapping: dict[Any, Any]) -> dict[str, Any]:
        converted = {}
        for key, item in mapping.items():
            key = self.plain(key)
            self._path[-1] = key = key if type(key) is str else _encode(key).decode()
            if key in converted:
                self._refuse("is there twice once keys are written as text")
            converted[key] = self.plain(item)
        return converted

    def _refuse(self, why: str) -> NoReturn:
        raise Unsendable(f"{path_text(self._path)} {why}")


def _simpler(value: Any) -> Any:
    """One step towards JSON, or NotImplemented. Imports no library that the handler did not."""
    library = type(value).__module__.partition(".")[0]
    if library == "numpy" or library == "pandas" or hasattr(value, "iloc"):
        simpler = _from_numpy(value) if library == "numpy" else _from_pandas(value)
        if simpler is not NotImplemented:
            return simpler
    match value:
        case Enum():
            return value.value
        case Decimal() | UUID():
            return str(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return msgspec.to_builtins(timedelta(value.days, value.seconds, value.microseconds))
        case str():
            return str.__str__(value)
        case int():
            return int(value)
        case float():
            return float(value)
        case Rational():
            return str(value)
        case bytes() | bytearray() | memoryview():
            return {"base64": base64.b64encode(value).decode()}
        case PathLike():
            return fsdecode(value)
        case Mapping():
            return dict(value)
        case Sequence() | MappingView() | Iterator():
            return iter(value)  # type: ignore[arg-type]
        case Set():
            try:
                return sorted(value)
            except TypeError:
                return list(value)
        case msgspec.Struct():
            return msgspec.structs.asdict(value)
        case type():
            return NotImplemented
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if library == "ipaddress":
        return str(value)
    if hasattr(value, "__pydantic_serializer__"):
        try:
            return value.model_dump(mode="json")
        except ValueError:  # it holds bytes or an array, which only we can write
            return value.model_dump()
    return NotImplemented


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        return NotImplemented
    if value.dtype.kind == "M":  # tolist() would give nanosecond times as bare integers
        numpy = sys.modules["numpy"]
        return numpy.where(numpy.isnat(value), None, numpy.datetime_as_string(value)).tolist()
    if value.dtype.kind == "m":
        return value.astype("m8[us]").tolist()
    if value.dtype.char == "g":  # a long double lists as itself
        return value.astype(float).tolist()
    return NotImplemented if value.dtype.kind == "c" else value.tolist()


def _from_pandas(value: Any) -> Any:
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return NotImplemented
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    if not isinstance(value, pandas.DataFrame | pandas.Series):
        return value.tolist() if hasattr(value, "tolist") else NotImplemented
    # An index that is named or not numeric holds data, as after groupby or describe.
    labelled = value.index.name is not None or value.index.dtype.kind != "i"
    if isinstance(value, pandas.Series):
        if not labelled and value.index.equals(pandas.RangeIndex(len(value))):
            return value.tolist()
        if value.index.is_unique:
            return value.to_dict()
        value, labelled = value.to_frame(), True
    if labelled:
        value = value.reset_index(allow_duplicates=True)
    return {"columns": list(value.columns), "rows": value.itertuples(index=False, name=None)}
