"""What a schema says about one place in a value. It is walked by position, never by key name."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from reach_runtime.arguments.validator import Validator, follow

_OPENERS = ("patternProperties", "unevaluatedProperties", "additionalProperties")
_TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class Place:
    def __init__(self, validator: Validator, pointer: str, schema: Any, known: dict[str, Place]):
        self.schema: dict[str, Any] = schema if isinstance(schema, dict) else {}
        self._validator = validator
        self._pointer = pointer
        self._known = known

    @classmethod
    def root(cls, validator: Validator) -> Place:
        known: dict[str, Place] = {}
        return known.setdefault("#", cls(validator, "#", validator.schema, known))

    def accepts(self, value: Any) -> bool:
        part = self._validator.parts.get(self._pointer)
        return part is None or part.is_valid(value)

    @cached_property
    def parts(self) -> list[Place]:
        """Itself, and all that applies with it through $ref and allOf."""
        return self._reachable(Place._conjuncts)

    @cached_property
    def branches(self) -> list[Place]:
        return [each for part in self.parts for each in part._listed("anyOf", "oneOf")]

    @cached_property
    def alternatives(self) -> list[Place]:
        """All that may apply here, whichever branch is taken."""
        return self._reachable(Place._in_place)

    @cached_property
    def types(self) -> set[str]:
        types: set[str] = set()
        for each in self.alternatives:
            declared = each.schema.get("type", [])
            types.update([declared] if isinstance(declared, str) else declared)
        return types or {_TYPE_NAMES.get(type(each), "") for each in self.choices}

    @cached_property
    def choices(self) -> list[Any]:
        schemas = [each.schema for each in self.alternatives]
        constants = [schema["const"] for schema in schemas if "const" in schema]
        return constants + [each for schema in schemas for each in schema.get("enum", ())]

    @cached_property
    def properties(self) -> dict[str, list[Place]]:
        found: dict[str, list[Place]] = {}
        for part in self.parts:
            for name in part.schema.get("properties", ()):
                found.setdefault(name, []).append(part._at("properties", name))
        return found

    @cached_property
    def other_properties(self) -> list[Place]:
        if any("patternProperties" in part.schema for part in self.parts):
            return []
        return self._keyword("additionalProperties")

    @cached_property
    def required(self) -> set[str]:
        return {name for part in self.parts for name in part.schema.get("required", ())}

    @cached_property
    def names(self) -> dict[str, None]:
        """Every property that is mentioned here, in order."""
        return {
            name: None
            for each in self.alternatives
            for word in ("properties", "required")
            for name in each.schema.get(word, ())
        }

    @cached_property
    def is_closed(self) -> bool:
        """Whether it lists its properties, and says nothing of others."""
        schemas = [each.schema for each in self.alternatives]
        return any("properties" in schema for schema in schemas) and not any(
            "$dynamicRef" in schema
            or not follow(self._validator.schema, schema.get("$ref", "#"))
            or any(schema.get(word, False) is not False for word in _OPENERS)
            for schema in schemas
        )

    @cached_property
    def first_items(self) -> list[Place]:
        return next(filter(None, (list(p._listed("prefixItems", "items")) for p in self.parts)), [])

    @cached_property
    def other_items(self) -> list[Place]:
        return self._keyword("items")

    @cached_property
    def everything_within(self) -> list[Place]:
        return self._reachable(Place._inward)

    def of_property(self, name: str) -> list[Place]:
        return self.properties.get(name) or self.other_properties

    def of_item(self, index: int) -> list[Place]:
        return self.first_items[index : index + 1] or self.other_items

    def _reachable(self, neighbours: Any) -> list[Place]:
        found, seen = [self], {self}
        for place in found:
            fresh = dict.fromkeys(each for each in neighbours(place) if each not in seen)
            seen.update(fresh)
            found += fresh
        return found

    def _conjuncts(self) -> Iterator[Place]:
        if target := follow(self._validator.schema, self.schema.get("$ref", "")):
            yield self._place(*target)
        yield from self._listed("allOf")

    def _in_place(self) -> Iterator[Place]:
        yield from self._conjuncts()
        yield from self._listed("anyOf", "oneOf")
        yield from (self._at(word) for word in ("if", "then", "else") if word in self.schema)
        for word in ("dependentSchemas", "dependencies"):
            yield from (self._at(word, name) for name in self.schema.get(word, ()))

    def _inward(self) -> Iterator[Place]:
        yield from self._in_place()
        yield from (each for places in self.properties.values() for each in places)
        yield from self.other_properties + self.first_items + self.other_items

    def _keyword(self, word: str) -> list[Place]:
        return [part._at(word) for part in self.parts if isinstance(part.schema.get(word), dict)]

    def _listed(self, *words: str) -> Iterator[Place]:
        for word in words:
            if isinstance(listed := self.schema.get(word), list):
                yield from (self._at(word, index) for index in range(len(listed)))

    def _at(self, *steps: Any) -> Place:
        pointer, schema = self._pointer, self.schema
        for step in steps:
            pointer += "/" + str(step).replace("~", "~0").replace("/", "~1")
            schema = schema[step]
        return self._place(pointer, schema)

    def _place(self, pointer: str, schema: Any) -> Place:
        return self._known.setdefault(pointer, Place(self._validator, pointer, schema, self._known))
