"""Run several lots of steps side by side, as one."""

from contextlib import suppress
from time import monotonic

from reach_sandbox.waiting.blocking import ready
from reach_sandbox.waiting.steps import Steps, Wait


def together(lanes: list[Steps[None]]) -> Steps[None]:
    waits = dict.fromkeys(lanes, Wait(0))
    try:
        yield from _advance(waits)
    except GeneratorExit:
        for lane in lanes:
            lane.close()
        raise
    except BaseException as interruption:
        cleaning_up = {}
        for lane in lanes:
            with suppress(type(interruption), StopIteration):
                cleaning_up[lane] = lane.throw(interruption)
        while cleaning_up:
            with suppress(type(interruption)):  # each lane raises it again when it is done
                yield from _advance(cleaning_up)
        raise


def _advance(waits: dict[Steps[None], Wait]) -> Steps[None]:
    while waits:
        merged = Wait(
            min(wait.deadline for wait in waits.values()),
            tuple(each for wait in waits.values() for each in wait.readable),
            tuple(each for wait in waits.values() for each in wait.writable),
            tuple(each for wait in waits.values() for each in wait.signals),
        )
        yield merged
        descriptors, now = ready(merged.readable, merged.writable), monotonic()
        for lane, wait in list(waits.items()):
            if (
                wait.deadline <= now
                or not descriptors.isdisjoint(wait.readable + wait.writable)
                or any(signal.is_settled for signal in wait.signals)
            ):
                del waits[lane]
                with suppress(StopIteration):
                    waits[lane] = next(lane)
