"""Read a handler's parameters: which the model gives, and which the runtime fills."""

import inspect
import sys
import typing
from annotationlib import Format
from collections.abc import Callable, Collection
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

from reach_sandbox.handler.context import CallContext

NO_DEFAULT: Any = inspect.Parameter.empty


class Parameter(NamedTuple):
    name: str
    hint: Any
    default: Any
    field: Any = None  # a pydantic Field(...), which may hold the default
    unresolved: str | None = None  # why the hint could not be evaluated


class Signature(NamedTuple):
    parameters: list[Parameter]  # the model's
    contexts: list[str]
    positional: dict[str, Any]  # positional-only names, with their defaults
    reserved: frozenset[str]  # never the model's to set
    takes_more: bool


def read_signature(handler: Callable[..., Any], setup: Collection[str]) -> Signature:
    bound = set(handler.keywords) if isinstance(handler, partial) else set()
    try:
        declared = inspect.signature(handler, annotation_format=Format.FORWARDREF).parameters
    except ValueError:  # some builtins do not say
        return Signature([], [], {}, frozenset({*setup, *bound}), takes_more=True)
    takes_more = any(each.kind is each.VAR_KEYWORD for each in declared.values())
    if not takes_more and (unknown := set(setup) - set(declared)):
        raise TypeError(f"setup names {min(unknown)!r}, but the handler has no such parameter")

    namespace = _namespace(handler)
    parameters, contexts, positional = [], [], {}
    for name, each in declared.items():
        if each.kind is each.POSITIONAL_ONLY:
            positional[name] = each.default
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL) or name in setup or name in bound:
            continue
        parameter = _read_parameter(each, namespace)
        if _is_context(parameter.hint):
            contexts.append(name)
        else:
            parameters.append(parameter)
    reserved = frozenset({*setup, *bound, *contexts})
    return Signature(parameters, contexts, positional, reserved, takes_more)


def underlying(handler: Callable[..., Any]) -> Any:
    """The function, method or object beneath partials and decorators."""
    while isinstance(handler := inspect.unwrap(handler), partial):
        handler = handler.func
    return handler


def _read_parameter(declared: inspect.Parameter, namespace: dict[str, Any]) -> Parameter:
    hint = Any if declared.annotation is NO_DEFAULT else declared.annotation
    holder = SimpleNamespace(__annotations__={"hint": hint})
    try:
        hint = typing.get_type_hints(holder, namespace, include_extras=True)["hint"]
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        return Parameter(declared.name, Any, declared.default, unresolved=str(error))
    default, field = declared.default, None
    if fields := sys.modules.get("pydantic.fields"):
        if isinstance(default, fields.FieldInfo):
            hint, default = Annotated[hint, default], NO_DEFAULT
        if default is NO_DEFAULT and typing.get_origin(hint) is Annotated:
            field = fields.FieldInfo.from_annotation(hint)
    return Parameter(declared.name, hint, default, field)


def _namespace(handler: Callable[..., Any]) -> dict[str, Any]:
    function = underlying(handler)
    if inspect.isclass(function):
        function = function.__init__
    elif not inspect.isroutine(function):
        function = type(function).__call__
    # Known even when the handler's module imports it for type checkers alone.
    return {"CallContext": CallContext, **getattr(function, "__globals__", {})}


def _is_context(hint: Any) -> bool:
    if typing.get_origin(hint) in (typing.Union, Annotated):
        return any(_is_context(part) for part in typing.get_args(hint))
    return hint is CallContext
