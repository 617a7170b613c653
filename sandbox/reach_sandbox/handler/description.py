"""A tool's description and JSON Schema, read from its handler's docstring and hints."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

from pydantic import Field, PydanticUndefinedAnnotation, PydanticUserError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import SchemaError

from reach_sandbox.handler.signature import NO_DEFAULT, Parameter, Signature, underlying

_UNUSABLE_HINT = (PydanticUserError, PydanticUndefinedAnnotation, NameError, SchemaError)


def description_of(handler: Callable[..., Any]) -> str:
    return inspect.cleandoc(underlying(handler).__doc__ or "")


def schema_of(signature: Signature) -> dict[str, Any]:
    try:
        schema = _schema(signature.parameters)
    except _UNUSABLE_HINT:
        for parameter in signature.parameters:
            _blame(parameter)
        raise
    del schema["title"]
    schema["additionalProperties"] = signature.takes_more
    return schema


def _schema(parameters: list[Parameter]) -> dict[str, Any]:
    # Fields are numbered and aliased, since a parameter may be named "schema", "json" or "_id".
    fields: dict[str, Any] = {f"p{n}": _field(each) for n, each in enumerate(parameters)}
    model = create_model("Arguments", **fields)
    return cast(dict[str, Any], model.model_json_schema(schema_generator=_Closed))


def _field(parameter: Parameter) -> Any:
    if parameter.unresolved:
        raise NameError(parameter.unresolved)
    hint = parameter.hint
    if parameter.default is None:
        hint = hint | None
    default = ... if parameter.default is NO_DEFAULT else parameter.default
    return Annotated[hint, Field(default, alias=parameter.name)]


def _blame(parameter: Parameter) -> None:
    try:
        _schema([parameter])
    except _UNUSABLE_HINT as error:
        if isinstance(error, SchemaError):
            raise TypeError(f"parameter {parameter.name!r}: {error}") from error
        why = parameter.unresolved or f"{parameter.hint!r} has no JSON form"
        raise TypeError(
            f"parameter {parameter.name!r} gives no schema: {why}. Give it a type that is defined"
            " at module level and fits JSON, build it with setup=, or pass parameters="
        ) from error


class _Closed(GenerateJsonSchema):
    """Closes nested objects, which would otherwise drop a misspelled field in silence."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        generated = super().decimal_schema(schema)
        generated["anyOf"][-1] = {"type": "string", "format": "decimal"}  # for a long pattern
        return generated

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = super().generate_inner(schema)
        if schema["type"] in ("model", "dataclass", "typed-dict"):
            described = self.resolve_ref_schema(generated)
            if "properties" in described:
                described.setdefault("additionalProperties", False)
        return generated
