from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import untrained
from untrained.auditing.gate import failures
from untrained.auditing.result import Audit
from untrained.auditing.runs import BASE, ENCODER, MAJORITY, Evidence, Model, Run
from untrained.auditing.sections import benchmark, ladder, tabulate
from untrained.auditing.sections.curves import rows_to_reach
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.sweeps.direct import score_here
from untrained.sweeps.request import Request
from untrained.tasks.sources import DemoData, load_tasks
from untrained.tasks.task import Rules, Split, Task

CONVERGED = Protocol.named("converged")


def task_called(name, rows=1000, commonest=0.6, train="train", own=False):
    def split(part):
        texts = [(name, part, str(row)) for row in range(rows)]
        return Split((texts,), (np.arange(rows) >= commonest * rows) * 1)

    splits = {"train": split(train), "test": split("test")}
    return Task(name, "classes", splits, ("a", "b"), Rules(is_user_table=own))


def scoring(task, model, dev, test, views=(False,), seeds=1, wrong_first=False):
    targets = task.tested_targets
    right = np.arange(len(targets)) < test * len(targets) / 100
    predictions = np.where(right[::-1] if wrong_first else right, targets, 1 - targets)
    model = Model(model) if isinstance(model, str) else model
    return [
        Run(model, task.name, v, s, dev, test, predictions) for v in views for s in range(seeds)
    ]


def tables(runs, tasks, seeds=5, **more):
    return tabulate([Evidence("e", range(seeds), runs, **more)], tasks, CONVERGED)["tables"]


def test_verdicts_on_a_table_that_can_be_checked_by_eye():
    tasks = up, level, down = [task_called(name) for name in ("up", "level", "down")]
    both, counts = (False, True), Model("counts", matched=False)
    runs = scoring(up, ENCODER, 90, 90, both) + scoring(up, counts, 85, 80, both)
    runs += scoring(up, "best on test", 84, 95, both)
    runs += scoring(level, ENCODER, 80, 80.1, both) + scoring(level, "BOE", 80, 80, both)
    runs += scoring(down, ENCODER, 70, 70) + scoring(down, ENCODER, 80, 80, [True])
    runs += scoring(down, "BOE", 80, 80, both)
    found = tables(runs, tasks)

    plain, average = found["gains"].query("not standardised"), found["average"]
    assert list(plain["baseline"]) == ["counts", "BOE", "BOE"]
    assert list(plain["gain"]) == pytest.approx([10, 0.1, -10])
    assert list(plain["matched_gain"]) == pytest.approx([-5, 0.1, -10])
    assert list(plain["verdict"]) == ["better", "not distinguishable", "worse"]
    assert list(plain["free"]) == pytest.approx([20 / 30, 20 / 20.1, 1])
    assert plain["free"].between(plain["free_low"], plain["free_high"]).all()
    assert list(plain["verdict_changes"]) == [False, False, True]
    assert list(average["gain"]) == pytest.approx([0.1 / 3, 10.1 / 3])
    assert list(average["verdict"]) == ["not distinguishable", "better"]


@pytest.mark.parametrize("prefix", ["", "mteb/"])
def test_an_average_over_mtebs_tasks_does_not_pass_for_its_mean(prefix):
    tasks = [task_called(prefix + name, rows=50) for name in ("One", "Two")]
    runs = [run for task in tasks for one in (ENCODER, "BOE") for run in scoring(task, one, 80, 80)]
    audit = SimpleNamespace(**tables(runs, tasks))
    assert ("not MTEB's mean" in "".join(benchmark.SECTION.sentences(audit))) == bool(prefix)


def test_a_gain_that_stands_alone_falls_to_the_correction():
    tasks = [task_called(str(index)) for index in range(6)]
    runs = [run for task in tasks for run in scoring(task, "BOE", 80, 80)]
    runs += [run for task in tasks[1:] for run in scoring(task, ENCODER, 80, 80)]
    first = tables(runs + scoring(tasks[0], ENCODER, 80, 80.6), tasks)["gains"].iloc[0]
    assert first["holm_low"] < 0 < first["low"]
    assert first["verdict"] == "not distinguishable"


@pytest.mark.parametrize(
    ("varies_by_run", "verdict"), [(True, "not distinguishable"), (False, "better")]
)
def test_only_a_baseline_with_random_weights_tells_how_lucky_a_draw_can_be(varies_by_run, verdict):
    task, baseline = task_called("one"), Model("baseline", varies_by_run=varies_by_run)
    runs = scoring(task, ENCODER, 90, 90)
    for seed, test in enumerate([74, 77, 80, 83, 86]):
        runs += [replace(scoring(task, baseline, 80, test)[0], seed=seed)]
    assert tables(runs, [task])["gains"]["verdict"].item() == verdict


def test_a_baseline_that_got_only_one_seed_is_not_chosen():
    task = task_called("one")
    runs = scoring(task, ENCODER, 90, 90) + scoring(
        task, Model("lucky", varies_by_run=True), 85, 85
    )
    runs += scoring(task, Model("finalist", varies_by_run=True), 84, 84, seeds=5)
    assert tables(runs, [task])["gains"]["baseline"].item() == "finalist"


@pytest.mark.parametrize(
    ("task", "seeds", "score", "reason"),
    [
        (task_called("few", rows=20), 5, 90, "only 20 different"),
        (task_called("one class", commonest=1), 5, 90, "of one class"),
        (task_called("copied", train="test", own=True), 5, 90, "100% of its test rows"),
        (task_called("one seed"), 1, 90, "one seed"),
        (task_called("below guessing"), 5, 55, "not shown to beat guessing"),
    ],
)
def test_no_verdict_without_evidence(task, seeds, score, reason):
    runs = scoring(task, ENCODER, score, score)
    runs += scoring(task, Model("baseline", varies_by_run=True), 40, 40, seeds=seeds)
    for row in (tables(runs, [task], seeds)[name].iloc[0] for name in ("gains", "average")):
        assert row["verdict"] == "no verdict"
        assert reason in row["reason"]


def test_a_task_without_a_verdict_stays_out_of_the_average():
    tasks = [task_called("many"), task_called("few", rows=20)]
    runs = [run for task in tasks for run in scoring(task, "BOE", 70, 70)]
    runs += scoring(tasks[0], ENCODER, 75, 75) + scoring(tasks[1], ENCODER, 100, 100)
    assert tables(runs, tasks)["average"][["gain", "tasks"]].to_numpy().tolist() == [[5, 1]]


def test_without_dev_scores_an_encoder_must_beat_every_baseline():
    task = task_called("one")
    runs = scoring(task, ENCODER, None, 82) + scoring(task, "close", None, 80)
    assert tables(runs, [task])["gains"]["verdict"].item() == "better"
    runs += scoring(task, "errs elsewhere", None, 79.9, wrong_first=True)
    row = tables(runs, [task])["gains"].iloc[0]
    assert (row["baseline"], row["verdict"]) == ("close", "not distinguishable")
    assert row["low"] < 0


def test_the_luck_of_choosing_a_baseline_on_test_makes_no_encoder_worse():
    tasks = [task_called(name) for name in "ab"]

    def verdicts(baselines):
        runs = [run for task in tasks for run in scoring(task, ENCODER, None, 80)]
        runs += [run for t in tasks for n in baselines for run in scoring(t, n, None, 80.3)]
        return tables(runs, tasks)["average"]["verdict"].item()

    assert (verdicts("x"), verdicts("xyz")) == ("worse", "not distinguishable")


def test_guessing_is_no_matched_baseline():
    task = task_called("one")
    runs = scoring(task, ENCODER, 90, 90) + scoring(task, MAJORITY, 60, 60)
    assert tables(runs, [task])["gains"]["matched_gain"].isna().all()


def test_pairs_of_encoders_are_corrected_together():
    task = task_called("one")

    def pairs(*scores):
        runs = [scoring(task, ENCODER, s, s) + scoring(task, "BOE", 70, 70) for s in scores]
        evidences = [Evidence(str(n), range(5), own) for n, own in enumerate(runs)]
        return tabulate(evidences, [task], CONVERGED)["tables"]["pairs"]

    assert list(pairs(80.6, 80)["verdict"]) == ["better"]
    assert set(pairs(80.6, 80, 80, 80)["verdict"]) == {"not distinguishable"}
    assert list(pairs(90, 80, 85)["verdict"]) == ["better", "better", "worse"]


def test_how_far_behind_a_cheap_baseline_can_be():
    task, models = task_called("one"), [Model(ENCODER), Model("a", "A"), Model("b", "B")]
    runs = [r for m, s in zip(models, (90, 89, 80), strict=True) for r in scoring(task, m, s, s)]
    costs = {(model, "one"): {"seconds_per_text": 0.01, "bytes": 2e6} for model in models}
    found = tables(runs, [task], costs=costs)["costs"].set_index("model")
    assert list(found["behind"]) == pytest.approx([0, 1, 10])
    error = np.hypot(100 * np.sqrt(0.01 * 0.99 / 1000), 0.1)
    assert found["at_most"]["A"] == pytest.approx(1 + 2.24 * error, abs=0.05)  # z at 0.05 / 2 / 2
    assert list(found.loc["A", ["sentences_per_second", "megabytes"]]) == [100, 2]


def test_a_baselines_win_on_one_task_frees_nothing_of_another():
    tasks = won, lost = [task_called(name) for name in ("won", "lost")]
    runs = scoring(won, ENCODER, 90, 90) + scoring(won, "BOE", 75, 75)
    runs += scoring(lost, ENCODER, 70, 70) + scoring(lost, "BOE", 85, 85)
    row = tables(runs, tasks)["average"].iloc[0]
    assert row["gain"] == 0 and row["free"] == pytest.approx((0.5 + 1) / 2)
    assert 0.7 < row["free_low"] < row["free"] < row["free_high"] < 0.8


@pytest.mark.parametrize("protocol", [Protocol(), CONVERGED], ids=["paper", "converged"])
def test_four_wins_in_500_rows_are_no_gain_under_any_protocol(protocol):
    task = task_called("one", rows=500)
    runs = scoring(task, ENCODER, 80, 80.8, seeds=5) + scoring(task, "BOE", 80, 80, seeds=5)
    found = tabulate([Evidence("e", range(5), runs)], [task], protocol)["tables"]
    assert found["gains"]["verdict"].item() == "not distinguishable"


def trained(task, tests, base):
    """Training runs with these scores, their base model and a baseline."""
    model = Model(ENCODER, varies_by_run=len(tests) > 1)
    runs = [
        replace(
            scoring(task, model, test, test)[0], seed=n, training=f"run {n}" * model.varies_by_run
        )
        for n, test in enumerate(tests)
    ]
    runs += [replace(run, role="base") for run in scoring(task, BASE, base, base)]
    return runs + scoring(task, "BOE", 70, 70)


def audit_of(evidences, tasks, base=True):
    about = {"protocol": CONVERGED.identity, "base": base and {"name": "B"}, "data": {}}
    about |= {"encoders": {one.title: {"runs": []} for one in evidences}, "synthetic": False}
    return Audit(about=about, **tabulate(evidences, tasks, CONVERGED))


@pytest.mark.parametrize(
    ("tests", "verdict"),
    [((84, 84.5, 85), "better"), ((80, 80.5, 93), "not distinguishable"), ((76,), "worse")],
)
def test_one_lucky_training_run_carries_no_verdict(tests, verdict):
    task = task_called("one")
    found = tables(trained(task, tests, base=80), [task])
    for row in found["gains"].iloc[0], found["average"].iloc[0]:
        assert (row["base_score"], row["base_verdict"]) == (80, verdict)
        assert row["base_low"] < row["base_gain"] == pytest.approx(np.mean(tests) - 80)


def test_the_gate_sees_a_loss_on_one_task_that_the_average_hides():
    tasks = up, down = [task_called(name) for name in ("up", "down")]
    runs = trained(up, [90], base=80) + trained(down, [76], base=80)
    audit = audit_of([Evidence("e", range(5), runs)], tasks)
    assert audit.average["base_verdict"].item() == "better"
    (reason,) = failures(audit, -1)
    assert reason.startswith("the gain over the base model on down may be as low as -5.")
    assert not [*failures(audit, -6)]


def test_the_gate_names_every_model_that_fails():
    task, scores = task_called("one"), {"a": 70, "good": 90, "c": 65}
    evidences = [Evidence(n, range(5), trained(task, [s], 80)) for n, s in scores.items()]
    reasons = failures(audit_of(evidences, [task], base=None), 0)
    assert [reason.split()[4] for reason in reasons] == ["a", "c"]


def test_a_task_called_average_has_a_row_of_its_own():
    tasks = [task_called(name) for name in ("Average", "other")]
    runs = [run for task in tasks for run in trained(task, [90], 80)]
    audit = audit_of([Evidence("e", range(5), runs)], tasks)
    labels = ladder.SECTION.plots[0].draw(audit).axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["Average", "other", "Average of all"]


def test_the_rows_that_a_curve_needs():
    needed = [rows_to_reach(score, [10, 1000, 4000], [50, 70, 65]) for score in (40, 60, 70, 71)]
    assert needed == pytest.approx([10, 100, 1000, np.nan], nan_ok=True)


@pytest.mark.parametrize("protocol", [Protocol(kfold=3), CONVERGED], ids=["paper", "converged"])
@pytest.mark.parametrize("name", ["CR", "TREC", "SICK-R", "no test set", "only subsets"])
def test_the_bootstrap_resamples_the_very_score_that_is_reported(name, protocol, demo_vectors):
    (task,) = load_tasks("SICK-R" if " " in name else name, DemoData(100))
    if name == "no test set":
        task = Task(name, "scores", {"train": task.splits["train"]})
    if name == "only subsets":
        task = Task(name, "similarity", {"a": task.splits["train"], "b": task.splits["dev"]})
    (scored,) = score_here(Request([untrained.BOE(demo_vectors)], [task], [protocol], [1]))
    (run,), way = scored.values(), kind_of(task, protocol).resampling()
    scores = [
        way.metric(np.ones((1, len(rows))), run.predictions[None, rows], way.targets[rows])
        for rows in way.strata
    ]
    assert np.mean(scores) == pytest.approx(run.main[1], abs=0.05)
