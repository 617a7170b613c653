"""Load a handler, and find out whether the process that holds it is safe to fork."""

import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import Struct

from reach_sandbox.handler.binding import Binding
from reach_sandbox.handler.reference import resolve
from reach_sandbox.handler.signature import read_signature
from reach_sandbox.handler.unpacking import unpack


class Handler(Struct):
    function: Callable[..., Any]
    binding: Binding
    setup: dict[str, Callable[[], Any]]


def load_handler(parcel: bytes) -> Handler:
    function, binding, setup = unpack(parcel)
    if isinstance(function, str):
        function = resolve(function)
        binding = Binding(read_signature(function, setup))
    builders = {
        name: resolve(each) if isinstance(each, str) else each for name, each in setup.items()
    }
    return Handler(function, binding, builders)


def footprint() -> tuple[int, int]:
    """Counts that rise with threads, which a fork would lose, and descriptors, which it shares."""
    descriptors = 0
    for descriptor in range(128):  # new ones take the lowest numbers
        with suppress(OSError):
            os.fstat(descriptor)
            descriptors += 1
    return os.stat("/proc/self/task").st_nlink, descriptors


def reseeder() -> Callable[[], None]:
    """A function that gives fresh entropy to every random generator that exists now."""
    random, numpy = sys.modules.get("random"), sys.modules.get("numpy.random")
    kinds = (*([random.Random] if random else []), *([numpy.BitGenerator] if numpy else []))
    generators = [each for each in gc.get_objects() if issubclass(type(each), kinds)]

    def reseed() -> None:
        for generator in generators:
            if random and isinstance(generator, random.Random):
                generator.seed()
            else:
                generator.state = type(generator)().state

    return reseed
