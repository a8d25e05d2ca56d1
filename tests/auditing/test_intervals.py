import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from untrained.auditing.intervals import ALPHA, DRAWS, Gain, Resampled, bootstrap, free_share, holm
from untrained.auditing.pairs import Case
from untrained.auditing.resampler import Resampler
from untrained.auditing.runs import BASE, ENCODER, Evidence, Model, Run
from untrained.evaluation.kinds.base import Resampling
from untrained.evaluation.kinds.classes import accuracy, macro_f1
from untrained.evaluation.kinds.correlations import pearson
from untrained.probes.protocol import Protocol
from untrained.tasks.task import Rules, Split, Task

TRIALS, SEEDS = 1000, 5
CONVERGED = Protocol.named("converged")


def simulated(
    trial, metric=accuracy, rows=200, copies=1, seeds=(5, 5), effects=(0.7, 0, 0.3), lead=0, rare=0
):
    """An encoder and a baseline with the same expected score, on new rows and with new seeds.

    The effects are the sizes of each model's errors, of each seed's luck, and of each run's noise.
    """
    draw = np.random.default_rng(trial)
    shared, labels = draw.normal(size=rows), np.arange(rows) % 4
    if rare:
        labels = np.where(np.arange(rows) < rare, 3, np.arange(rows) % 3)
    targets = np.repeat(shared if metric is pearson else labels, copies)
    texts = [(str(trial), str(row)) for row in np.repeat(range(rows), copies)]
    splits = {"train": Split(([("x",)],), targets[:1]), "test": Split((texts,), targets)}
    rules = Rules(is_user_table=True, metric="macro_f1" if metric is macro_f1 else None)
    kind, classes = ("scores", ()) if metric is pearson else ("classes", tuple("abcd"))
    task, evidence = Task("task", kind, splits, classes, rules), Evidence("e", range(max(seeds)))
    models = (
        Model(ENCODER, varies_by_run=seeds[0] > 1),
        Model("baseline", varies_by_run=seeds[1] > 1),
    )
    for model, count, skill in zip(models, seeds, (lead, 0), strict=True):
        errors = effects[0] * draw.normal(size=rows)
        for seed in range(count):
            own, luck = errors + effects[2] * draw.normal(size=rows), effects[1] * draw.normal()
            guesses = np.where(shared + own + luck + skill > -1, labels, (labels + 1) % 4)
            predictions = np.repeat(
                shared + own * np.exp(luck) if metric is pearson else guesses, copies
            )
            score = metric(np.ones((1, len(targets))), predictions[None], targets).item()
            evidence.runs.append(Run(model, "task", False, seed, score, score, predictions))
    return Case(evidence, Resampler(task, CONVERGED, evidence.runs), False).against(models[1])


REGIMES = {
    "rows matter": {},
    "seeds matter": {"effects": (0.2, 0.3, 0.3)},
    "one draw of weights": {"seeds": (1, 5), "effects": (0.4, 0.1, 0.4)},
    "two seeds": {"seeds": (2, 2), "effects": (0.2, 0.3, 0.3)},
    "50 rows": {"rows": 50, "seeds": (1, 1)},
    "50 rows that are seldom disputed": {"rows": 50, "seeds": (1, 1), "effects": (0.2, 0, 0.1)},
    "repeated rows": {"rows": 100, "copies": 5, "seeds": (1, 1)},
    "a few often repeated rows": {"rows": 46, "copies": [20] * 6 + [1] * 40, "seeds": (1, 1)},
    "macro-F1 with a rare class": {"metric": macro_f1, "rare": 3, "seeds": (1, 1)},
    "all three": {"rows": 50, "copies": 5, "seeds": (2, 2), "effects": (0.5, 0.2, 0.3)},
    "correlation": {"metric": pearson, "effects": (0.6, 0.05, 0.3)},
    "correlation on 50 rows": {"metric": pearson, "rows": 50, "seeds": (1, 1)},
    "macro-F1 on 50 rows": {"metric": macro_f1, "rows": 50, "seeds": (1, 1)},
}


@pytest.mark.slow
@pytest.mark.parametrize("regime", REGIMES)
def test_with_no_true_difference_at_most_6_in_100_are_called_different(regime):
    pairs = [simulated(trial, **REGIMES[regime]) for trial in range(TRIALS)]
    assert not any(pair.doubts for pair in pairs)
    called = np.mean([pair.p < ALPHA for pair in pairs])
    print(f"{regime}: {called:.1%}")
    assert called <= 0.06


def chosen(trial, trainings=1, rivals=1, dev=False, group=1, rows=200):
    """An encoder, a base model and many baselines, all with the same expected accuracy.

    Rows of a group are of one difficulty for a model. Each training run has its own luck.
    """
    draw, targets = np.random.default_rng(trial), np.arange(rows) % 4
    groups = np.arange(rows) // group
    test = Split(([(str(trial), str(row)) for row in range(rows)],), targets, groups=groups)
    splits = {"train": Split(([("x",)],), targets[:1], groups=np.array([rows])), "test": test}
    task = Task("task", "classes", splits, tuple("abcd"), Rules(is_user_table=True))

    def errors():
        return 0.6 * draw.normal(size=rows // group)[groups] + 0.3 * draw.normal(size=rows)

    def run(model, own, luck=0.0, **part):
        guesses = np.where(shared + own + luck > -1, targets, (targets + 1) % 4)
        on_dev = draw.normal(80, 2) if dev else None
        return Run(
            model, "task", False, 0, on_dev, 100 * np.mean(guesses == targets), guesses, **part
        )

    shared, own, spread = draw.normal(size=rows), errors(), 0.3 * (trainings > 1)
    encoder = Model(ENCODER, varies_by_run=trainings > 1)
    runs = [run(encoder, own, draw.normal(0, spread), training=str(n)) for n in range(trainings)]
    runs += [run(Model(str(n)), errors()) for n in range(rivals)]
    # Luck of either sign lowers the mean accuracy a little, as noise on each row does.
    runs.append(run(Model(BASE), errors(), draw.normal(0, spread, rows), role="base"))
    return Case(Evidence("e", range(5), runs), Resampler(task, CONVERGED, runs), False)


CHOICES = {
    "three training runs against their base": ({"trainings": 3}, "base"),
    "five training runs against their base": ({"trainings": 5}, "base"),
    "groups of five rows": ({"group": 5}, "base"),
    "the best of twelve baselines on dev": ({"rivals": 12, "dev": True}, "best"),
    "the best of twelve baselines on test": ({"rivals": 12}, "best"),
}


@pytest.mark.slow
@pytest.mark.parametrize("regime", CHOICES)
def test_nor_with_training_runs_groups_or_a_choice_of_baselines(regime):
    settings, rival = CHOICES[regime]
    cases = (chosen(trial, **settings) for trial in range(TRIALS))
    pairs = [case.base if rival == "base" else case.best.pair for case in cases]
    assert not any(pair.doubts for pair in pairs)
    called = np.mean([pair.p < ALPHA for pair in pairs])
    print(f"{regime}: {called:.1%}")
    assert called <= 0.06


def test_a_true_difference_is_found():
    assert np.mean([simulated(trial, lead=0.8).p < ALPHA for trial in range(20)]) >= 0.9


def test_repeated_rows_count_once():
    once, five = (simulated(0, rows=100, copies=copies, seeds=(1, 1)) for copies in (1, 5))
    assert five.gain.interval() == pytest.approx(once.gain.interval(), abs=0.5)


def test_500_rows_alone_give_the_binomial_error():
    way = Resampling(accuracy, np.ones(500), [np.arange(500)])
    shifts = bootstrap(way, np.array([np.arange(500) < 430], float), 0)
    gain = Gain.between(Resampled(np.array([86.0]), shifts), Resampled.constant(0))
    reach = 1.96 * 100 * np.sqrt(0.86 * 0.14 / 500)
    assert gain.interval() == pytest.approx((86 - reach, 86 + reach), abs=0.15)


def test_counts_give_the_scores_of_the_drawn_rows():
    draw = np.random.default_rng(0)
    predictions, targets = draw.integers(3, size=(4, 50)) * 1.0, draw.integers(3, size=50) * 1.0
    predictions[3] = 1
    rows = draw.integers(50, size=50)
    counts = np.bincount(rows, minlength=50)[None] * 1.0
    hits = [100 * np.mean(one[rows] == targets[rows]) for one in predictions]
    f1 = [100 * f1_score(targets[rows], one[rows], average="macro") for one in predictions]
    correlations = [100 * np.corrcoef(one[rows], targets[rows])[0, 1] for one in predictions[:3]]
    assert accuracy(counts, predictions, targets)[0] == pytest.approx(hits)
    assert macro_f1(counts, predictions, targets)[0] == pytest.approx(f1)
    assert pearson(counts, predictions, targets)[0] == pytest.approx([*correlations, 0])


def still(*scores):
    return Resampled(np.array(scores, float), np.zeros((DRAWS, len(scores))))


def test_equal_runs_have_no_gain_and_no_doubt():
    gain = Gain.between(still(80, 80), still(80, 80))
    assert (gain.points, gain.p, gain.interval()) == (0, 1, (0, 0))


def test_a_lucky_draw_of_weights_is_no_gain_however_often_it_is_scored():
    lucky, baseline = still(*[83] * SEEDS), still(*range(78, 83))
    assert Gain.between(lucky, baseline, one_draw=False).p < ALPHA
    assert Gain.between(lucky, baseline, one_draw=True) == Gain(3, ((2.5 * 1.2, 4),))


def test_the_free_shares_interval_by_hand():
    """With an exact encoder and guess, it is the baseline's interval, rescaled."""
    baseline = still(78, 79, 80, 81, 82)
    low, high = Gain.between(baseline, still(50)).interval()
    found = free_share(still(90), baseline, still(50), one_draw=False)
    assert found == pytest.approx((0.75, low / 40, high / 40), abs=0.0051)
    assert np.isnan(free_share(still(50), baseline, still(50), one_draw=False)).all()


def test_holm_by_hand():
    corrected, alphas = zip(*holm([0.04, 0.001, 0.03, 0.5]), strict=True)
    assert corrected == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert alphas == pytest.approx([0.05 / 3, 0.05 / 4, 0.05 / 3, 0.05 / 3])


@given(st.lists(st.floats(-30, 30), min_size=1, max_size=5), st.booleans())
def test_a_corrected_interval_leaves_out_zero_just_when_its_verdict_does(points, few_seeds):
    gains = [Gain(one, ((1.0, 7.0), (0.2, 1)) if few_seeds else ((1.0, 7.0),)) for one in points]
    for gain, (p, alpha) in zip(gains, holm([gain.p for gain in gains]), strict=True):
        low, high = gain.interval(alpha)
        assert (p < ALPHA) == (not low <= 0 <= high)
