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
            if not isinstance(value := getattr(self, name), str | None):
                raise TypeError(f"{name} must be text, not {value!r}; pass str({name}).")
        roles = tuple(self.roles)
        if isinstance(self.roles, str) or not all(isinstance(role, str) for role in roles):
            raise TypeError(f"roles must be a list of names, not {self.roles!r}.")
        force_setattr(self, "roles", roles)
