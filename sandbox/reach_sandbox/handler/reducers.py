"""How to copy what cloudpickle would refuse, copy wrongly, or look up by name in silence."""

import functools
import os
from annotationlib import ForwardRef
from collections.abc import Container
from enum import EnumType
from types import FunctionType, MemberDescriptorType, NoneType
from typing import Any, NewType, TypeAliasType

import msgspec

from reach_sandbox.handler import unpacking

type Attributes = list[tuple[object, dict[str, Any]]]

_LruCache = type(functools.cache(int))
_COMPILED = ("__pydantic_validator__", "__pydantic_serializer__")
_STRUCT_OPTIONS = (
    *("frozen", "eq", "order", "array_like", "omit_defaults", "forbid_unknown_fields"),
    *("tag", "tag_field", "dict", "weakref"),
)


def special_reduction(obj: Any, own: Container[str]) -> tuple[Any, ...] | None:
    """`own` names the modules that travel by value."""
    kind = type(obj)
    if obj is os.environ:
        return getattr, (os, "environ")  # the worker's, not a copy of the application's
    if kind is ForwardRef:
        return ForwardRef, (obj.__forward_arg__,)  # without its module's every global
    if kind.__name__ == "NsResolver":  # pydantic's hold on the same
        return NoneType, ()
    if kind.__name__ == "ConfigWrapper" and kind.__module__.startswith("pydantic."):
        return kind, (obj.config_dict,)  # its __getattr__ recurses when unpickled
    if kind is functools.cached_property:
        return kind, (obj.func,), {"attrname": obj.attrname}
    if kind in (_LruCache, NewType, TypeAliasType, FunctionType) or kind is msgspec.StructMeta:
        return _by_value(obj) if obj.__module__ in own else None
    return None


def complete_class(cls: type) -> None:
    if not vars(cls).get("__pydantic_complete__", True):  # it named a class defined after it
        cls.model_rebuild(raise_errors=False)  # type: ignore[attr-defined]


def thin_out(cls: type, attributes: dict[str, Any]) -> Attributes:
    """Take from a class's attributes those that must not travel, and return those to set later."""
    attributes.pop("__msgspec_cache__", None)
    if "__pydantic_parent_namespace__" in attributes:  # every local where it was defined
        attributes["__pydantic_parent_namespace__"] = None
    if isinstance(cls, EnumType):  # what __init__ gave its members
        members: list[Any] = list(cls)
        return [
            (each, _without(vars(each), "_name_", "_value_", "__objclass__")) for each in members
        ]
    # These are rebuilt from a schema that refers to the class, so they must wait for it.
    return [(cls, {name: attributes.pop(name) for name in _COMPILED if name in attributes})]


def with_readable_hints(function: FunctionType) -> FunctionType:
    """cloudpickle evaluates hints, which fails on a name imported for type checkers alone."""
    try:
        function.__annotations__  # noqa: B018
    except NameError:
        copy = FunctionType(
            function.__code__,
            function.__globals__,
            function.__name__,
            function.__defaults__,
            function.__closure__,
            function.__kwdefaults__,
        )
        copy.__dict__.update(function.__dict__)
        return copy
    return function


def _by_value(obj: Any) -> tuple[Any, ...] | None:
    if isinstance(obj, _LruCache):
        return unpacking.cached, (obj.__wrapped__, obj.cache_parameters())
    if isinstance(obj, NewType):
        return NewType, (obj.__name__, obj.__supertype__)
    if isinstance(obj, TypeAliasType):
        return unpacking.alias, (obj.__name__, obj.__value__, obj.__type_params__)
    if isinstance(obj, msgspec.StructMeta):
        return _struct(obj)
    if obj.__code__.co_qualname == "singledispatch.<locals>.wrapper":
        cases = dict(obj.registry)
        return functools.singledispatch, (obj.__wrapped__,), cases, None, None, unpacking.add_cases
    return None


def _struct(cls: Any) -> tuple[Any, ...]:
    fields = [
        (each.name, each.type, each.default, each.default_factory, each.encode_name)
        for each in msgspec.structs.fields(cls)
    ]
    options = {name: getattr(cls.__struct_config__, name) for name in _STRUCT_OPTIONS}
    options |= {"bases": cls.__bases__, "module": cls.__module__}
    options["kw_only"] = not cls.__match_args__
    members = {
        name: value
        for name, value in vars(cls).items()
        if not isinstance(value, MemberDescriptorType)
        and (not name.startswith("__") or isinstance(value, FunctionType))
        and name != "__annotate_func__"
    }
    if hook := members.pop("__post_init__", None):  # which msgspec looks for just once
        options["namespace"] = {"__post_init__": hook}
    return unpacking.struct, (cls.__name__, fields, options), members, None, None, unpacking.set_all


def _without(mapping: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in names}
