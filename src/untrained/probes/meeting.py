"""Lets several validations hand their fits to a back end at once.

A scheme asks for fits, looks at their scores and asks for more. So each runs in a thread of its
own, and whenever all are waiting, the caller's thread trains what they have asked for.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from untrained.probes.fitting import Backend, Fit, Problem, Trained
from untrained.progress import Advance

T = TypeVar("T")


class Order(NamedTuple):
    """The arguments of one call to a back end."""

    problem: Problem
    fits: Sequence[Fit]
    advance: Advance


Answers = dict[Future[Any], Order]  # each future is to get its order's models, or an exception

# In a meeting's threads, the back end that waits for the others.
waiting_backend: ContextVar[Backend | None] = ContextVar("waiting_backend", default=None)


def meet(calls: Sequence[Callable[[], T]], serve: Callable[[Answers], None]) -> list[Future[T]]:
    """Runs the calls to their ends. `serve` must settle each future that it is given."""
    arrivals: SimpleQueue[Answers] = SimpleQueue()
    over: Future[None] = Future()

    def wait(problem: Problem, fits: Sequence[Fit], advance: Advance) -> list[list[Trained]]:
        answer: Future[list[list[Trained]]] = Future()
        arrivals.put({answer: Order(problem, fits, advance)})
        over.add_done_callback(lambda _: answer.cancel())  # after Ctrl-C nobody would answer
        return answer.result()

    def run(call: Callable[[], T]) -> T:
        waiting_backend.set(wait)
        try:
            return call()
        finally:
            arrivals.put({})

    with ThreadPoolExecutor(max(1, len(calls))) as pool:
        try:
            futures = [pool.submit(run, call) for call in calls]
            running = len(calls)
            while running:
                waiting = {f: order for _ in range(running) for f, order in arrivals.get().items()}
                running = len(waiting)
                serve(waiting)
        finally:
            over.set_result(None)
    return futures
