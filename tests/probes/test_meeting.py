import threading

import pytest

from tests.probes.problems import DEV, TEST, assert_same, generated, run
from untrained.probes.backends import backend_for, side_by_side
from untrained.probes.meeting import meet


def validation(dev):
    problem = generated(3)[0]
    return lambda: run(problem, backend_for(problem), dev, TEST)


def test_each_call_ends_as_it_would_alone():
    calls = [validation(DEV), validation(None)]  # they ask for fits once and twice
    *futures, failed, idle = side_by_side([*calls, lambda: 1 / 0, lambda: "no fits"])
    for future, alone in zip(futures, [call() for call in calls], strict=True):
        assert_same(future.result(), (alone.dev, alone.test, alone.predictions))
    assert isinstance(failed.exception(), ZeroDivisionError)
    assert idle.result() == "no fits"


def test_ctrl_c_leaves_no_thread_waiting():
    def interrupted(answers):
        assert len(answers) == 3
        raise KeyboardInterrupt

    before = threading.enumerate()
    with pytest.raises(KeyboardInterrupt):
        meet([validation(DEV) for _ in range(3)], interrupted)
    assert set(threading.enumerate()) <= set(before)
