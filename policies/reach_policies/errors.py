from collections.abc import Collection
from difflib import get_close_matches


class ConfigError(Exception):
    """A mistake in set-up: a bad policy, schema, name or handler."""


class TooNested(Exception):
    """A result that would take too long to shape."""


def near_names(name: str, names: Collection[str], most: int = 3) -> list[str]:
    """The names that a mistyped or shortened one most likely stands for, best first."""
    name = name[:200].lower()
    lowered = {each.lower(): each for each in names}
    alike = get_close_matches(name, lowered, most)
    longer = [each for each in lowered if len(name) > 2 and name in each]
    return [lowered[each] for each in dict.fromkeys(alike + longer)][:most]
