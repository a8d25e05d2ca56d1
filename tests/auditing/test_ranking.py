import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.auditing.made import audit_of
from untrained.auditing.intervals import Resampled
from untrained.auditing.over_tasks import widened
from untrained.auditing.pairs import Pair
from untrained.auditing.sections.pairs import compared
from untrained.auditing.sections.ranking import ranked

DRAWS = np.random.default_rng(0).standard_normal((4, 8, 200, 1))  # by model and task


def measured(score, error, model=0, task=0):
    """A score with that standard error over the test rows."""
    draws = DRAWS[model, task]
    return Resampled(np.array([score]), error * (draws - draws.mean()) / draws.std(ddof=1))


def ranking_of(scores, error):
    """`scores` are [models, tasks]."""
    sides = [[measured(x, error, m, t) for t, x in enumerate(own)] for m, own in enumerate(scores)]
    by_names = {
        (str(a), str(b)): {
            str(t): Pair(*two) for t, two in enumerate(zip(sides[a], sides[b], strict=True))
        }
        for a, b in combinations(range(len(scores)), 2)
    }
    pairs = pd.DataFrame([*compared(by_names)])
    return pd.DataFrame([*ranked(pairs)]).set_index("encoder").sort_index()


def test_ranks_that_can_be_checked_by_eye():
    scores = {"last": 60, "second": 84, "org/first": 85, "third": 75}
    audit = audit_of({title: {"a": score, "b": score} for title, score in scores.items()})
    table = audit.ranking[["encoder", "score", "rank", "best_rank", "worst_rank"]]
    assert table.to_numpy().tolist() == [
        ["org/first", 85, 1, 1, 2],
        ["second", 84, 2, 1, 2],
        ["third", 75, 3, 3, 3],
        ["last", 60, 4, 4, 4],
    ]
    assert audit.ranking["best_rank_over_tasks"].isna().all()
    averages = audit.pairs[audit.pairs["task"].isna()]
    level = averages.query("verdict == 'not distinguishable'")
    assert level[["encoder", "other"]].to_numpy().tolist() == [["second", "org/first"]]
    text = " ".join(str(audit).split())
    assert text.startswith("Ranking Rank Average a b")
    assert "first 1 (1–2) *85.0 +15.0" in text and "third 3 75.0 " in text
    assert "On average over 2 tasks, first and second lead" in text


def test_a_lead_that_rests_on_one_task_does_not_hold_over_tasks():
    level = dict.fromkeys("abcde", 80)
    audit = audit_of({"even": level, "spiky": level | {"a": 100}, "low": dict.fromkeys(level, 60)})
    ranks = audit.ranking.filter(like="_rank").to_numpy().tolist()
    assert ranks == [[1, 1, 1, 2], [2, 2, 1, 2], [3, 3, 3, 3]]
    text = " ".join(str(audit).split())
    assert "spiky leads, with 84.0 against 80.0 for the next." in text
    assert "With other tasks like these, spiky or even may lead." in text
    row = audit.average.set_index("encoder").loc["spiky"]
    low, _ = stats.ttest_1samp([30, 10, 10, 10, 10], 0).confidence_interval()
    assert row.gain - row.low_over_tasks == pytest.approx(math.hypot(14 - low, 14 - row.low))


def test_all_averages_leave_out_a_task_on_which_one_encoder_has_no_verdict():
    def pairs(first, second, doubts):
        own = {"fair": Pair(measured(first, 1), measured(second, 1, 1))}
        return own | {"odd": Pair(measured(0, 1), measured(90, 1, 1), doubts=doubts)}

    by_names = {("a", "b"): pairs(80, 70, []), ("a", "c"): pairs(80, 60, ["no fit"])}
    by_names["b", "c"] = pairs(70, 60, ["no fit"])
    table = pd.DataFrame([*ranked(pd.DataFrame([*compared(by_names)]))])
    assert list(table["score"]) == [80, 70, 60]
    assert list(table["best_rank"]) == list(table["worst_rank"]) == [1, 2, 3]


def test_the_languages_of_one_data_set_are_not_several_tasks():
    def interval(names):
        return widened({n: Pair(measured(i, 1), measured(0, 1, 1)) for i, n in enumerate(names)})

    assert math.isnan(interval([f"XQuAD-{code}" for code in ("ar", "de", "en", "es", "zh")])[0])
    assert math.isnan(interval(["SICK-R", "SICK-E", "CR", "MR", "TREC"])[0])
    assert interval(["SICK-R", "MRPC", "CR", "MR", "TREC"])[0] < 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "step", "spread", "ending"),
    [(1, 1e-6, 0, ""), (1, 3, 0, ""), (6, 1e-6, 3, "_over_tasks")],
)
def test_all_true_ranks_are_in_their_intervals(tasks, step, spread, ending):
    """Models that are level but for a hair are the hardest case: any verdict may be wrong."""
    generator, truth, covered, narrowed = np.random.default_rng(1), np.arange(1, 4), [], []
    for _ in range(100):
        scores = generator.normal(-step * truth[:, None], math.hypot(1, spread), (3, tasks))
        table = ranking_of(scores, error=1)
        best, worst = table[f"best_rank{ending}"], table[f"worst_rank{ending}"]
        covered.append(((best <= truth) & (truth <= worst)).all())
        narrowed.append((worst - best < 2).any())
    assert np.mean(covered) >= 0.95
    assert np.mean(narrowed) > 0.9 if step > 1 else np.mean(narrowed) < 0.1
