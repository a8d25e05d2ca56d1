"""Chooses the back end that trains a problem's fits."""

from collections.abc import Sequence

from sklearn.linear_model import LogisticRegression

from untrained.probes import batched
from untrained.probes.cpu import fused
from untrained.probes.fitting import Backend, Fit, Problem, Trained
from untrained.progress import Advance


def backend_for(problem: Problem) -> Backend:
    if not problem.protocol.usepytorch:
        return train_with_sklearn
    return fused.train if fused.supports(problem) else batched.train


def train_with_sklearn(
    problem: Problem, fits: Sequence[Fit], advance: Advance
) -> list[list[Trained]]:
    """SentEval's `usepytorch=False`. A fit's penalties are values of C."""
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
