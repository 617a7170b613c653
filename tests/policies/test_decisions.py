from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_policies.files.section import Section
from reach_policies.gate import Gate
from reach_policies.policy import Policy
from reach_policies.retry import pause_before_retry
from reach_sandbox.fault import Fault


def policy(**keys):
    return Policy(Section.in_code({"defaults": keys}, "policy")).for_tool("tool").policy


def test_backoff_grows_is_capped_and_has_jitter():
    retry = {"max_attempts": 5, "backoff_ms": 100, "factor": 3, "max_backoff_ms": 1000}
    pause = partial(
        pause_before_retry,
        policy(idempotent=True, retry_policy=retry),
        Fault("timeout", "", started=True),
    )
    assert [pause(attempts, 0) for attempts in range(1, 6)] == [0.1, 0.3, 0.9, 1, None]
    assert pause(1, 1) == pytest.approx(0.12)


@given(st.integers(1, 4), st.lists(st.tuples(st.booleans(), st.integers(0, 8))))
def test_a_gate_holds_its_limit_and_serves_in_order(limit, events):
    gate, inside, waiting = Gate(), set(), []

    def admit(call):
        assert call == waiting.pop(0)
        inside.add(call)

    for enters, call in events:
        if not enters:
            inside.discard(call)
            waiting[:] = [each for each in waiting if each != call]
            gate.leave(call)
        elif call not in inside and call not in waiting:
            if gate.enter(call, limit, partial(admit, call)):
                inside.add(call)
            else:
                waiting.append(call)
        assert len(inside) == limit if waiting else len(inside) <= limit
