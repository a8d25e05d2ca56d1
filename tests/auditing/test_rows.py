"""Where an encoder wins and loses: tallies, gains by length and overlap, and the rows' file."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import untrained
from tests.auditing.made import audit_of
from untrained.auditing.resampler import Resampler
from untrained.auditing.result import check_output
from untrained.auditing.runs import BASE, ENCODER, Evidence, Model, Run
from untrained.auditing.sections import tabulate
from untrained.auditing.sections.rows import file_of
from untrained.auditing.sections.slices import bins_of
from untrained.auditing.traits import traits_of
from untrained.errors import InputError
from untrained.evaluation.kinds import kind_of
from untrained.probes.protocol import Protocol
from untrained.raw_text import RawText
from untrained.reporting.folders import AUDIT
from untrained.tasks.task import Split, Task

CONVERGED = Protocol.named("converged")
ROWS = np.arange(400)


def task_of(lengths, groups=None):
    texts = [(f"row{row}", *["word"] * (length - 1)) for row, length in enumerate(lengths)]
    split = Split((texts,), np.arange(len(texts)) % 2, groups=groups)
    return Task("t", "classes", {"train": split, "test": split}, ("a", "b"))


def run_of(task, title, right, **more):
    predictions = np.where(right, task.tested_targets, 1 - task.tested_targets)
    score = 100 * np.mean(right)
    return replace(Run(Model(title), "t", False, 0, score, score, predictions), **more)


def tables_of(task, *sides, **more):
    evidences = [Evidence(f"e{n}", range(5), runs) for n, runs in enumerate(sides)]
    return tabulate(evidences, [task], CONVERGED, **more)["tables"]


def test_wins_ties_and_losses_stand_beside_each_gain():
    task = task_of([3] * 400)
    others = [run_of(task, "BOE", ROWS >= 100), run_of(task, BASE, ROWS < 350, role="base")]
    first, second = ([run_of(task, ENCODER, n > ROWS), *others] for n in (380, 300))
    found = tables_of(task, first, second)
    assert found["gains"].loc[0, ["wins", "ties", "losses"]].tolist() == [100, 280, 20]
    assert found["gains"].loc[1, ["base_wins", "base_ties", "base_losses"]].tolist() == [0, 350, 50]
    assert found["pairs"].loc[0, ["wins", "ties", "losses"]].tolist() == [80, 320, 0]
    assert found["slices"].empty  # all rows are equally long
    assert found["rows"].empty


def test_one_bad_seed_in_five_is_a_fifth_of_a_win():
    task = task_of([3] * 400)
    runs = [run_of(task, "BOE", (0 if seed else 100) <= ROWS, seed=seed) for seed in range(5)]
    found = tables_of(task, [run_of(task, ENCODER, ROWS >= 0), *runs], shows_text=True)
    assert found["gains"].loc[0, ["gain", "wins", "ties", "losses"]].tolist() == [5, 20, 380, 0]
    assert found["rows"].loc[0, ["baseline_answer", "baseline_score"]].tolist() == ["a", 80]


def test_a_clustering_has_no_wins():
    split = task_of(1 + ROWS % 9).splits["test"]
    task = Task("t", "clustering", {"test": split}, ("a", "b"))
    parts = np.random.default_rng(0).normal(50, 5, (2, 410))
    sides = zip((ENCODER, "BOE"), parts, strict=True)
    runs = [Run(Model(title), "t", False, 0, None, own.mean(), own) for title, own in sides]
    found = tables_of(task, runs, shows_text=True)
    assert found["gains"]["wins"].isna().all()
    assert found["slices"].empty
    assert found["rows"][["answer", "score"]].isna().all(axis=None)
    assert found["rows"]["expected"][:2].tolist() == ["a", "b"]


def test_the_gain_is_found_where_it_is():
    task = task_of([2] * 190 + [5] * 190 + [9] * 20)
    runs = [run_of(task, ENCODER, ROWS >= 0), run_of(task, "BOE", (ROWS >= 95) & (ROWS < 390))]
    slices = tables_of(task, runs)["slices"]
    assert slices[["least", "most", "rows", "gain"]].to_numpy().tolist() == [
        [2, 2, 190, 50],
        [5, 5, 190, 0],
        [9, 9, 20, 50],
    ]
    reach = 1.97 * 100 * np.sqrt(0.5 * 0.5 / 190)
    assert slices.loc[0, "high"] - 50 == pytest.approx(reach, rel=0.06)
    assert slices.loc[1, "low"] < 0 < slices.loc[1, "high"]
    assert slices.loc[2, ["low", "high"]].isna().all()


def test_a_slice_has_the_tasks_draws_and_groups():
    task = task_of([3] * 400, groups=ROWS // 4)
    run = run_of(task, ENCODER, np.random.default_rng(0).random(400) < 0.7)
    resampler = Resampler(task, CONVERGED, [run])
    scores = resampler.kind.row_scores(run.predictions)[None]
    ((whole,), none), (_, doubts) = resampler.parts([scores], [ROWS >= 0, ROWS < 116])
    assert whole.shifts == pytest.approx(resampler([run]).shifts)
    assert whole.unseen == pytest.approx(resampler([run]).unseen)
    assert (none, doubts) == ([], ["too few test rows"])  # 29 groups


@pytest.mark.parametrize("seed", range(10))
def test_bins_hold_every_row_once_and_keep_equal_values_together(seed):
    generator = np.random.default_rng(seed)
    values = np.minimum(generator.geometric(0.1, generator.integers(20, 500)), 2 + 3 * seed)
    bins = bins_of(values)
    assert len(bins) > 1
    assert (np.sum(bins, 0) == 1).all()
    assert all(values[a].max() < values[b].min() for a, b in pairwise(bins))


@pytest.mark.parametrize(
    ("first", "second", "length", "overlap"),
    [
        ("The cats are sleeping.", "A cat is eating fish!", 9, 1 / 2),
        (
            "北京天气",
            "今天北京下雨",
            10,
            4 / 7,
        ),  # 北, 京, 天 and 北京, of four letters and three pairs
        ("किताब पानी", "किताब कुत्ता बिल्ली", 5, 1 / 2),
        ("दिन काम", "दान कीमत", 4, 0),  # the same consonants
        ("?", "the", 1, 0),
    ],
)
def test_length_and_overlap_in_several_scripts(first, second, length, overlap):
    split = Split(([RawText(first)], [RawText(second)]), np.zeros(1))
    traits = traits_of(kind_of(Task("t", "similarity", {"test": split}), CONVERGED))
    assert (traits["length"].item(), traits["overlap"].item()) == (length, pytest.approx(overlap))


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """An encoder that knows the labels, which are random."""
    folder, generator = tmp_path_factory.mktemp("rows"), np.random.default_rng(0)
    letters = generator.choice([*"abcdefgh"], (80, 12))
    texts = [
        f"=zebra <b>{''.join(own)}</b>{' |' * (n % 3)} {n}{' x' * (n % 4)}"
        for n, own in enumerate(letters)
    ]
    labels = generator.choice(["up", "down"], 80)
    table = pd.DataFrame({"text": texts, "label": labels})
    table.loc[3, "label"] = "unsure"
    table.to_csv(folder / "own.csv", index=False)
    (folder / "own.yaml").write_text("path: own.csv\ndrop_labels: [unsure]\nkeep_copies: true\n")
    known = dict(zip(texts, labels, strict=True))

    class Knowing:
        def encode(self, sentences):
            return np.array(
                [[known[one] == "up", known[one] == "down"] for one in sentences], float
            )

    options = {"quick": True, "baselines": "ngrams", "store": folder / "store", "rows": True}
    return table, untrained.audit(Knowing(), folder / "own.yaml", **options)


def test_rows_are_written_only_when_asked_for_and_stay_text(audited, tmp_path):
    table, result = audited
    page = result.save(tmp_path).read_text()
    rows = pd.read_csv(tmp_path / "rows.csv")
    own = table.iloc[rows["row"] - 2]  # the header is line 1
    assert len(rows) == 79
    assert rows["text"].tolist() == ("'" + own["text"]).tolist()
    assert rows["expected"].tolist() == rows["answer"].tolist() == own["label"].tolist()
    assert ((rows["baseline_answer"] == rows["expected"]) * 100 == rows["baseline_score"]).all()
    assert (rows["baseline_score"] == 0).sum() == result.gains["wins"].item() > 0
    assert "=zebra" in page
    assert "=zebra &lt;b&gt;" in (tmp_path / "audit.md").read_text()
    assert "zebra <b>" not in page
    assert "rows" not in json.loads((tmp_path / "audit.json").read_text())
    assert "zebra" not in str(result)

    replace(result, tables=result.tables | {"rows": pd.DataFrame()}).save(tmp_path)
    assert not (tmp_path / "rows.csv").exists()
    assert not any(b"zebra" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_rows_file_with_someones_notes_is_theirs(audited, tmp_path):
    anchor = {"audit.json": b'{"format": 2, "encoder": "e"}'}
    AUDIT.write(tmp_path, anchor | file_of(audited[1]), [])
    check_output(tmp_path, with_rows=True)
    noted = (tmp_path / "rows.csv").read_bytes().replace(b"\n", b",note\n")
    (tmp_path / "rows.csv").write_bytes(noted)
    with pytest.raises(InputError, match=r"rows\.csv"):
        check_output(tmp_path, with_rows=True)
    check_output(tmp_path)
    AUDIT.write(tmp_path, anchor, optional=["rows.csv"])
    assert (tmp_path / "rows.csv").read_bytes() == noted


def test_a_wide_table_has_its_tallies_below_it_in_a_terminal():
    result = audit_of({"e": {"t": 90}, "other": {"t": 80}})
    main, between = (
        "{:.0f}/{:.0f}/{:.0f}".format(*table.loc[0, ["wins", "ties", "losses"]])
        for table in (result.gains, result.pairs)
    )
    assert f"\nWon/tied/lost: t {main}.\n" in str(result)
    assert f" {between}  " in str(result)
