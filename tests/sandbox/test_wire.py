"""Whatever a worker sends is hostile."""

import gc
import os
import struct
import time

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_sandbox.wire.frames import BadFrame, FrameReader, encode, frame
from reach_sandbox.wire.messages import Failed, Ready, Returned


def reader():
    return FrameReader(msgspec.msgpack.Decoder(Returned | Failed), max_bytes=10_000)


@given(st.binary(max_size=9000), st.lists(st.integers(1, 5000)))
def test_a_frame_is_read_however_it_is_split(payload, sizes):
    message, frames = Returned(1, payload, 0.5), reader()
    data = frame(encode(message))
    for size in sizes:
        if size < len(data):
            assert frames.feed(data[:size]) is None
            data = data[size:]
    assert frames.feed(data) == message


@given(st.integers(0, 40), st.binary(min_size=1, max_size=8))
def test_a_damaged_frame_gives_a_typed_message_or_a_refusal(place, damage):
    data = bytearray(frame(encode(Failed(1, "handler_error", "message"))))
    data[place : place + len(damage)] = damage
    try:
        message = reader().feed(data)
    except BadFrame:
        return
    assert message is None or message.kind == "handler_error"


def sending(data):
    def handler():
        (channel,) = [each for each in gc.get_objects() if type(each).__name__ == "Channel"]
        os.write(channel._socket.fileno(), data)
        time.sleep(30)

    return handler


@pytest.mark.parametrize(
    ("data", "error_type"),
    [
        (frame(b"garbage"), "worker_crashed"),
        (struct.pack("<I", 2**32 - 1), "worker_crashed"),
        (struct.pack("<I", 100) + b"half", "timeout"),
        (frame(encode(Returned(1, b"1", 0))) * 2, "worker_crashed"),
        (frame(encode(Returned(99, b"1", 0))), "worker_crashed"),
        (frame(encode(Ready(1))), "worker_crashed"),
        (frame(encode(Failed(1, "network_error", "forged"))), "worker_crashed"),
        (frame(encode(Returned(1, b"{not json", 0))), "invalid_result"),
        (frame(encode(Returned(1, b"[" * 500 + b"]" * 500, 0))), "invalid_result"),
        (frame(encode(Returned(1, b"[" * 90_000, 0))), "invalid_result"),
    ],
    ids=range(10),
)
def test_a_worker_cannot_mislead_the_supervisor(run, data, error_type):
    assert run(sending(data), timeout_ms=500)["error_type"] == error_type
    assert run(lambda: 1).unwrap() == 1


@pytest.mark.parametrize(
    ("state", "error_type"), [(2**40, "worker_crashed"), (9, "worker_crashed"), (-1, "timeout")]
)
def test_nor_through_its_mailbox(run, state, error_type):
    def handler():
        (mailbox,) = [each for each in gc.get_objects() if type(each).__name__ == "Mailbox"]
        mailbox._outbox[0] = state
        print("wake up")
        time.sleep(30)

    assert run(handler, timeout_ms=500)["error_type"] == error_type


def test_no_mail_is_lost_when_a_peer_gives_up_spinning(reach):
    def pause(microseconds: int):
        end = time.perf_counter() + microseconds / 1e6
        while time.perf_counter() < end:
            pass
        return microseconds

    reach.tool(pause, timeout_ms=5000)
    for step in range(6000):
        pause(step % 5 * (step % 67))
        wait = step % 3 * (step % 131)
        assert reach.execute("pause", {"microseconds": wait}).unwrap() == wait
