"""Turn JSON arguments into the values that a handler's hints ask for."""

import typing
import warnings
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from enum import EnumType
from functools import partial
from types import NoneType
from typing import Any, Literal
from uuid import UUID

import msgspec

from reach_sandbox.handler.signature import NO_DEFAULT, Signature

_AS_THEY_COME = (str, int, bool, NoneType, Any, object, list, dict)
_LIGHT = (float, date, UUID, Decimal)  # msgspec builds these, which spares the worker pydantic


class WrongArgument(Exception):
    """An argument passed its schema, but cannot become the type that the handler declares."""


class Binding:
    """Built wherever the hints can be read, and sent along with a callable."""

    def __init__(self, signature: Signature) -> None:
        self.contexts = signature.contexts
        self.positional = signature.positional
        self._reserved = signature.reserved
        self._fields = {each.name: each.field for each in signature.parameters if each.field}
        self._converters = [
            (each.name, convert)
            for each in signature.parameters
            if (convert := _converter(each.hint))
        ]
        self.is_needed = bool(self._reserved or self._converters or self.positional or self._fields)

    def convert(self, arguments: dict[str, Any]) -> None:
        if self._reserved and not self._reserved.isdisjoint(arguments):
            name = min(self._reserved.intersection(arguments))
            raise WrongArgument(f"{name}: is not an argument of this tool; leave it out.")
        for name, convert in self._converters:
            if (value := arguments.get(name)) is not None:
                try:
                    arguments[name] = convert(value)
                except (ValueError, OverflowError, SystemError) as error:  # the last, for 10**400
                    raise WrongArgument(_explain(name, value, error)) from None
        for name, field in self._fields.items():
            if name not in arguments and not field.is_required():
                arguments[name] = field.get_default(call_default_factory=True)

    def take_positional(self, arguments: dict[str, Any]) -> list[Any]:
        values = (arguments.pop(name, default) for name, default in self.positional.items())
        return [value for value in values if value is not NO_DEFAULT]


def _converter(hint: Any) -> Callable[[Any], Any] | None:
    leaves = [leaf for leaf in _leaves(hint) if leaf not in _AS_THEY_COME]
    if not leaves:
        return None
    if hint is float:
        return _as_float
    if all(leaf in _LIGHT or isinstance(leaf, EnumType) for leaf in leaves):
        try:
            msgspec.json.Decoder(hint)
        except TypeError:
            pass  # such as a union of two kinds of text
        else:
            return partial(msgspec.convert, type=hint, str_keys=True)

    import pydantic

    try:
        with warnings.catch_warnings(action="ignore"):  # of a Field's default, used elsewhere
            adapter = pydantic.TypeAdapter(hint)
        adapter.rebuild()
    except pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation:
        return None  # only a tool with its own schema gets here; it is given plain JSON
    return partial(_validate, adapter.validator)


def _as_float(value: Any) -> Any:
    return float(value) if type(value) is int else value


def _validate(validator: Any, value: Any) -> Any:
    return validator.validate_json(msgspec.json.encode(value))  # so that strict models take dates


def _leaves(hint: Any) -> Iterator[Any]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        yield from map(type, parts)
    elif origin is dict and parts and parts[0] not in (str, Any):
        yield hint  # JSON keys are text, so these need converting
    elif origin in (list, dict, typing.Union):
        for part in parts:
            yield from _leaves(part)
    else:
        yield hint


def _explain(name: str, value: Any, error: Exception) -> str:
    if not hasattr(error, "errors"):
        return f"{name}: got {value!r:.80}; {error}."
    return " ".join(
        f"{'.'.join(map(str, (name, *each['loc'])))}: got {each['input']!r:.80}; {each['msg']}."
        for each in error.errors(include_url=False)[:5]
    )
