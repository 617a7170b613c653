from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import force_setattr


class CallContext(Struct, frozen=True, kw_only=True):
    """Who is calling. A handler receives it by declaring a parameter of this type."""

    user_id: str | None = None
    tenant_id: str | None = None
    roles: Sequence[str] = ()
    trace_id: str | None = None
    task_id: str | None = None
    idempotency_key: str | None = None

    def __post_init__(self) -> None:
        for name in ("user_id", "tenant_id", "trace_id", "task_id", "idempotency_key"):
            if (value := getattr(self, name)) is not None:
                force_setattr(self, name, _text(name, value))
        if isinstance(self.roles, str):
            raise TypeError(f"roles must be a list of names, not {self.roles!r}.")
        force_setattr(self, "roles", tuple(_text("a role", role) for role in self.roles))


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {value!r}; convert it with str().")
    return value.encode().decode()  # a plain str, and one that can be sent
