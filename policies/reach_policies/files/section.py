"""A part of a settings file, or of a dict given in code, that knows where it came from."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from reach_policies.errors import ConfigError, near_names
from reach_policies.files.formats import FORMATS, Malformed


@dataclass(frozen=True)
class Section:
    value: Any
    source: str
    folder: str  # where its relative paths start
    file: str | None = None
    text: str = ""
    path: tuple[str | int, ...] = ()

    @classmethod
    def in_code(cls, value: Any, source: str) -> Self:
        return cls(value, source, os.getcwd())

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        name = os.fspath(path)
        file = os.path.abspath(os.path.expanduser(name))
        if not (format := FORMATS.get(_suffix(file))):
            raise ConfigError(f"{name}: the name should end in .yaml, .toml or .json.")
        try:
            with open(file, encoding="utf-8-sig") as stream:
                text = stream.read()
            return cls(format.parse(text), name, os.path.dirname(file), file, text)
        except OSError as error:
            raise ConfigError(f"{name}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{name}: this is not UTF-8 text; save it as UTF-8.") from None
        except RecursionError:
            raise ConfigError(f"{name}: it is nested too deeply.") from None
        except Malformed as error:
            raise ConfigError(f"{name}{f':{error.line}' if error.line else ''}: {error}.") from None

    def where(self) -> str:
        line = self.file and FORMATS[_suffix(self.file)].line_of(self.text, self.path)
        return f"{self.source}:{line}" if line else self.source

    def mistake(self, problem: str) -> ConfigError:
        key = ".".join(map(str, self.path))
        return ConfigError(": ".join(filter(None, (self.where(), key, problem))))

    def unknown(self, nearest: Collection[str], known: Collection[str]) -> ConfigError:
        if nearest:
            return self.mistake(f"unknown key. Did you mean {' or '.join(nearest)}?")
        return self.mistake(f"unknown key. The keys here are {', '.join(known)}.")

    def entries(self, known: Collection[str] | None = None) -> Iterator[tuple[str, Self]]:
        """Its keys and their sections. A section left empty has none."""
        if not isinstance(self.value, Mapping | None):
            raise self.mistake(f"should hold keys and values, not {self.value!r:.60}.")
        for key, value in (self.value or {}).items():
            section = replace(self, value=value, path=(*self.path, str(key)))
            if known is not None and key not in known:
                raise section.unknown(near_names(str(key), known, 1), known)
            yield str(key), section

    def items(self) -> Iterator[Self]:
        if not isinstance(self.value, list | None):
            raise self.mistake(f"should be a list, not {self.value!r:.60}.")
        for index, value in enumerate(self.value or ()):
            yield replace(self, value=value, path=(*self.path, index))

    def as_text(self) -> str:
        if not isinstance(self.value, str):
            raise self.mistake(f"should be text, not {self.value!r:.60}.")
        return self.value

    def absolute(self, path: str | os.PathLike[str]) -> str:
        return os.path.abspath(os.path.join(self.folder, os.path.expanduser(path)))


def _suffix(file: str) -> str:
    return os.path.splitext(file)[1].lower()
