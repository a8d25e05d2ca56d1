import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from untrained.auditing.intervals import ALPHA, Gain, Resampled, bootstrap, holm
from untrained.evaluation.kinds.base import Resampling
from untrained.evaluation.kinds.classes import accuracy
from untrained.evaluation.kinds.correlations import pearson

TRIALS, ROWS, SEEDS = 500, 200, 5


def simulated_gain(trial, metric, own_seeds, model_effect, seed_effect, noise):
    """Two encoders with the same expected score, on a new test set and with new seeds."""
    draw = np.random.default_rng([trial, own_seeds])
    shared = draw.normal(size=ROWS)

    def runs(seeds):
        own = model_effect * draw.normal(size=ROWS) + noise * draw.normal(size=(seeds, ROWS))
        luck = seed_effect * draw.normal(size=(seeds, 1))
        return (
            (shared + own + luck > -1) * 1.0 if metric is accuracy else shared + own * np.exp(luck)
        )

    predictions = np.vstack([runs(own_seeds), runs(SEEDS)])
    targets = np.ones(ROWS) if metric is accuracy else shared
    scores = metric(np.ones((1, ROWS)), predictions, targets)[0]
    shifts = bootstrap(Resampling(metric, targets, [np.arange(ROWS)]), predictions, trial)
    return Gain.between(
        Resampled(scores[:own_seeds], shifts[:, :own_seeds]),
        Resampled(scores[own_seeds:], shifts[:, own_seeds:]),
        one_draw=False,
    )


REGIMES = {
    "rows matter": (accuracy, 5, 0.7, 0.0, 0.3),
    "seeds matter": (accuracy, 5, 0.2, 0.3, 0.3),
    "one seed": (accuracy, 1, 0.4, 0.1, 0.4),
    "correlation": (pearson, 5, 0.6, 0.05, 0.3),
}


@pytest.mark.parametrize("regime", REGIMES)
def test_with_no_true_difference_the_interval_covers_zero_95_times_in_100(regime):
    intervals = [simulated_gain(trial, *REGIMES[regime]).interval() for trial in range(TRIALS)]
    covered = np.mean([low <= 0 <= high for low, high in intervals])
    assert covered == pytest.approx(0.95, abs=2.5 * np.sqrt(0.95 * 0.05 / TRIALS))


def test_500_rows_alone_give_the_binomial_error():
    predictions = np.array([np.arange(500) < 430, np.zeros(500)], float).repeat(SEEDS, axis=0)
    shifts = bootstrap(Resampling(accuracy, np.ones(500), [np.arange(500)]), predictions, 0)
    encoder = Resampled(np.full(SEEDS, 86.0), shifts[:, :SEEDS])
    gain = Gain.between(encoder, Resampled(np.zeros(SEEDS), shifts[:, SEEDS:]), False)
    reach = 1.96 * 100 * np.sqrt(0.86 * 0.14 / 500)
    assert gain.interval() == pytest.approx((86 - reach, 86 + reach), abs=0.15)


def test_counts_give_the_scores_of_the_drawn_rows():
    draw = np.random.default_rng(0)
    predictions, targets = draw.integers(3, size=(4, 50)) * 1.0, draw.integers(3, size=50) * 1.0
    predictions[3] = 1
    rows = draw.integers(50, size=50)
    counts = np.bincount(rows, minlength=50)[None] * 1.0
    hits = [100 * np.mean(one[rows] == targets[rows]) for one in predictions]
    correlations = [100 * np.corrcoef(one[rows], targets[rows])[0, 1] for one in predictions[:3]]
    assert accuracy(counts, predictions, targets)[0] == pytest.approx(hits)
    assert pearson(counts, predictions, targets)[0] == pytest.approx([*correlations, 0])


def test_equal_runs_have_no_gain_and_no_doubt():
    same = Resampled(np.full(SEEDS, 80.0), np.zeros((100, SEEDS)))
    gain = Gain.between(same, same, False)
    assert (gain.points, gain.p, gain.interval()) == (0, 1, (0, 0))


def test_a_lucky_draw_of_weights_is_no_gain_however_often_it_is_scored():
    still = np.zeros((100, SEEDS))
    lucky, baseline = Resampled(np.full(SEEDS, 83.0), still), Resampled(np.arange(78.0, 83), still)
    assert Gain.between(lucky, baseline, one_draw=False).p < ALPHA
    assert Gain.between(lucky, baseline, one_draw=True) == Gain(3, np.sqrt(2.5 * 1.2), 4)


def test_holm_by_hand():
    corrected, alphas = zip(*holm([0.04, 0.001, 0.03, 0.5]), strict=True)
    assert corrected == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert alphas == pytest.approx([0.05 / 3, 0.05 / 4, 0.05 / 3, 0.05 / 3])


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=8))
def test_a_corrected_interval_leaves_out_zero_just_when_its_verdict_does(points):
    gains = [Gain(one, 1.0, 7.0) for one in points]
    for gain, (p, alpha) in zip(gains, holm([gain.p for gain in gains]), strict=True):
        low, high = gain.interval(alpha)
        assert (p < ALPHA) == (not low <= 0 <= high)
