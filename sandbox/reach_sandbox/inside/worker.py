"""A worker: build the handler's clients, then answer one call at a time."""

import inspect
import os
import resource
from collections.abc import Awaitable, Callable, Sequence
from time import monotonic
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any

import msgspec

from reach_sandbox.handler.binding import WrongArgument
from reach_sandbox.handler.context import CallContext
from reach_sandbox.handler.signature import read_signature, underlying
from reach_sandbox.inside.channel import Channel
from reach_sandbox.inside.failures import describe_failure, invalid_result, over_memory
from reach_sandbox.inside.items import Items
from reach_sandbox.inside.leftovers import Leftovers
from reach_sandbox.inside.loading import Handler
from reach_sandbox.inside.process import survive_group_signals
from reach_sandbox.wire.convert import to_json
from reach_sandbox.wire.messages import (
    MEGABYTE,
    Call,
    Describe,
    Failed,
    Grants,
    Limits,
    Ready,
    Returned,
)

if TYPE_CHECKING:
    import asyncio

_decode = msgspec.json.Decoder().decode
_FINISHED = frozenset({dict, list, str, int, float, bool, type(None)})


class Worker:
    """Its loop is a coroutine, so that sync and async handlers share it.

    For an async handler it runs inside an event loop. For a sync one it never suspends, so it runs
    without one, and the handler is free to start its own.
    """

    def __init__(self, channel: Channel, grants: Grants, limits: Limits) -> None:
        self._channel = channel
        self._grants = grants
        self._limits = limits
        self._max_bytes = int(limits.result_mb * MEGABYTE)
        self._clients: dict[str, Any] = {}
        self._runner: asyncio.Runner | None = None
        self._in_loop = False

    def run(self, get_handler: Callable[[], Handler]) -> None:
        try:
            self._handler = get_handler()
        except BaseException as error:
            self._channel.send(describe_failure(0, error, self._grants, self._limits))
            return
        if self._grants.subprocess:
            survive_group_signals()
        self._in_loop = _is_async(self._handler.function)
        if self._in_loop:
            self._loop().run_until_complete(self._serve())
        else:
            next(self._serve().__await__(), None)

    async def _serve(self) -> None:
        receive, send = self._channel.receive, self._channel.send
        try:
            for name, build in self._handler.setup.items():
                client = build()
                self._clients[name] = (
                    await self._settle(client) if inspect.isawaitable(client) else client
                )
        except BaseException as error:
            send(describe_failure(0, error, self._grants, self._limits))
            return
        leftovers = Leftovers(self._grants, self._runner)
        pid = os.getpid()
        send(Ready())
        while True:
            request: Call | Describe = receive()  # type: ignore[assignment]
            started = monotonic()
            reply: Returned | Failed
            try:
                function, positional, arguments = self._bind(request)
                entered = monotonic()
                value = function(*positional, **arguments)
                if type(value) not in _FINISHED:
                    value = await self._finish(value)
                reply = self._returned(request.number, value, monotonic() - entered)
            except WrongArgument as error:
                reply = Failed(request.number, "invalid_arguments", f"{error!s:.2000}")
            except BaseException as error:
                reply = describe_failure(request.number, error, self._grants, self._limits)
            if leftovers.may_fork and os.getpid() != pid:
                return  # a fork of the handler's has come back here
            if monotonic() - started > 1e-3 and self._peak_mb() > self._limits.memory_mb:
                reply = over_memory(request.number, self._limits)  # between two watchdog ticks
            if leftovers.are_running(self._runner) or type(request) is Describe:
                reply.retire = True
            send(reply)
            leftovers.undo()
            value = arguments = None  # not held while idle

    def _bind(self, call: Call | Describe) -> tuple[Callable[..., Any], Sequence[Any], Any]:
        if type(call) is not Call:
            return self._describe, (), {}
        function, binding = self._handler.function, self._handler.binding
        arguments = _decode(call.arguments)
        if call.attachment is not None:
            return function, (call.attachment,), arguments
        if not binding.is_needed:
            return function, (), arguments
        binding.convert(arguments)
        if self._clients:
            arguments |= self._clients
        for name in binding.contexts:
            context = call.context or CallContext()
            arguments[name] = msgspec.structs.replace(context, trace_id=call.trace_id)
        return function, binding.take_positional(arguments) if binding.positional else (), arguments

    def _describe(self) -> list[Any]:
        from reach_sandbox.handler.description import description_of, schema_of

        function, setup = self._handler.function, self._handler.setup
        return [description_of(function), schema_of(read_signature(function, setup))]

    async def _finish(self, value: Any) -> Any:
        """Await what is awaitable, and collect what a generator yields."""
        if isinstance(value, AsyncGeneratorType):
            value = Items(self._max_bytes).collect_async(value)
        if inspect.isawaitable(value):
            value = await self._settle(value)
        if isinstance(value, GeneratorType):
            return Items(self._max_bytes).collect(value)
        return value

    async def _settle(self, pending: Awaitable[Any]) -> Any:
        return await pending if self._in_loop else self._loop().run_until_complete(pending)

    def _returned(self, number: int, value: Any, seconds: float) -> Returned | Failed:
        try:
            if type(value) is Items:
                return Returned(number, value.json(), seconds)
            if type(value) is msgspec.Raw:
                return Returned(number, bytes(value), seconds)
            return Returned(number, to_json(value, self._max_bytes, "result")[1], seconds)
        except MemoryError:
            raise
        except Exception as error:
            return invalid_result(number, error, self._limits)

    def _loop(self) -> asyncio.AbstractEventLoop:
        if self._runner is None:
            import asyncio

            self._runner = asyncio.Runner()
        return self._runner.get_loop()

    @staticmethod
    def _peak_mb() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _is_async(function: Callable[..., Any]) -> bool:
    if hasattr(function, "__wrapped__"):  # a sync wrapper may well start a loop of its own
        return inspect.iscoroutinefunction(function)
    function = underlying(function)
    return any(
        inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each)
        for each in (function, type(function).__call__)
    )
