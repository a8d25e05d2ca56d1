"""Chooses the back end that trains a problem's fits.

Numba, scikit-learn and the optional Triton are imported only when chosen: planning needs none.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from untrained.probes import batched
from untrained.probes.cuda import admission
from untrained.probes.fitting import Backend, Fit, Problem, Trained
from untrained.probes.meeting import Answers, meet, waiting_backend
from untrained.progress import Advance

T = TypeVar("T")


def backend_for(problem: Problem) -> Backend:
    if waiting := waiting_backend.get():
        return waiting
    if not problem.protocol.usepytorch:
        return train_with_sklearn
    if admission.admits(problem):
        from untrained.probes.cuda import trainer

        return trainer.train
    from untrained.probes.cpu import fused

    return fused.train if fused.supports(problem) else batched.train


def side_by_side(calls: Sequence[Callable[[], T]]) -> list[Future[T]]:
    """Runs calls that validate problems, such as a job's variants, in shared Triton launches.

    Each future is done, with the result or the exception that its call would have had alone.
    """
    return meet(calls, _serve)


def _serve(answers: Answers) -> None:
    together = {key: order for key, order in answers.items() if admission.admits(order.problem)}
    if len(together) > 1:
        from untrained.probes.cuda import trainer

        with suppress(Exception):  # one by one, below, a failure reaches only its own problem
            trained = trainer.train_together(list(together.values()))
            for answer, models in zip(together, trained, strict=True):
                answer.set_result(models)
    for answer, order in answers.items():
        if not answer.done():
            try:
                answer.set_result(backend_for(order.problem)(*order))
            except Exception as error:
                answer.set_exception(error)


def train_with_sklearn(
    problem: Problem, fits: Sequence[Fit], advance: Advance
) -> list[list[Trained]]:
    """SentEval's `usepytorch=False`. A fit's penalties are values of C."""
    from sklearn.linear_model import LogisticRegression

    results = []
    for fit in fits:
        splits = [problem.features.take(rows) for rows in (fit.train, fit.dev, fit.test)]
        if problem.protocol.standardise:
            mean, scale = problem.features.standardiser(fit.train)
            splits = [(split - mean) * scale for split in splits]
        train, dev, test = (split.cpu().numpy() for split in splits)
        models = [Trained() for _ in fit.penalties]
        for model, c in zip(models, fit.penalties, strict=True):
            regression = LogisticRegression(C=c, random_state=problem.seed)
            regression.fit(train, problem.targets[fit.train])
            if len(dev):
                model.dev = problem.score(regression.predict(dev), fit.dev)
            if len(test):
                model.predictions = regression.predict(test)
        results.append(models)
        advance(1)
    return results
