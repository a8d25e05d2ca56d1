"""When a classifier's score says little of the features. Reports ask too, so it loads no torch."""

from collections.abc import Mapping

# How the warnings start that show a classifier to be underfitted. Stored results are known by them.
STOPPED_EARLY = "SentEval's classifier stopped before it had fitted"
NOT_CONVERGED = "the linear model did not converge, so its score may be too low"

_MARGIN = 1.05  # features that tell nothing give an error of about the variance


def regression_failed(tests: Mapping[str, float], variance: float | None) -> bool:
    """For the test scores of SentEval's regression, and the variance of the targets if it is known.

    It has failed if it predicts one number, or is clearly worse than predicting their mean.
    """
    if not tests.keys() >= {"pearson", "spearman", "mse"}:
        return False  # no regression
    is_constant = tests["pearson"] == 0 and tests["spearman"] == 0  # how such correlations count
    return is_constant or (variance is not None and tests["mse"] > _MARGIN * variance)
