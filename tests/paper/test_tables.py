"""Selection, marks and derived rows, on tables that can be checked by eye."""

import itertools
import json

import pytest

from tests.reporting.scores import GLOVE, rows_of, scored, table_of
from untrained.errors import InputError
from untrained.paper.appendix import table4, table5, table7, table8
from untrained.paper.comparison import compare, headline
from untrained.paper.conditions import Condition, choose_scope
from untrained.paper.grids import CLASSIFICATION, CORRELATION, DOWNSTREAM, GRIDS
from untrained.paper.report import PaperReport
from untrained.paper.study import Study
from untrained.paper.tables import TABLES, figure1, table1, table2, table3
from untrained.results.old_exports import settings_in_label
from untrained.results.summary import summarise
from untrained.results.tuning import grid_size
from untrained.vectors.sources import HubVectors

HUB = {"name": "hub", "model": "mini", "dim": 384}
EXCERPT = {"name": "file", "content": "0123456789", "dim": 300, "stands_for": "glove"}


def compared(*groups):
    return compare([table1(Study(choose_scope(table_of(*groups), {})))])


def test_the_best_dev_score_wins_not_the_best_test_score():
    entry = rows_of(
        table1,
        scored("boe", "CR", dev=70, test=99, pooling="mean"),
        scored("boe", "CR", dev=71, test=[60, 60, 60, 60, 65], pooling="max"),
    )["BOE"]["CR"]
    assert (entry.mean, entry.std, entry.setting, entry.marks) == (61, 2, "pooling=max", {})


def test_settings_are_compared_on_the_seeds_that_they_share():
    entry = rows_of(
        table1,
        scored("boe", "CR", dev=72, test=50, seeds=[10], pooling="mean"),
        scored("boe", "CR", dev=10, test=50, seeds=[1, 2, 3, 4], pooling="mean"),
        scored("boe", "CR", dev=71, test=90, seeds=[10], pooling="max"),
    )["BOE"]["CR"]
    assert (entry.mean, entry.marks) == (50, {"¶": "BOE: 2 settings on 1 seed"})


def test_the_leaders_of_a_search_on_one_seed_are_compared_again_on_all():
    def setting(pooling, relu, first, later, test):
        own = {"pooling": pooling, "relu": relu}
        others = scored("borep", "CR", later, test, seeds=[1, 2, 3, 4], **own) if later else []
        return scored("borep", "CR", first, test, seeds=[10], **own) + others

    search = [setting("max", True, 80, 70, 1), setting("max", False, 79, 75, 2)]
    search += [setting("mean", True, 78, None, 3)]
    entry = rows_of(table1, *search, setting("mean", False, 77, None, 4))["BOREP"]["CR"]
    rounds = "4 settings on 1 seed, then the best 2 on 5 seeds"
    assert (entry.mean, entry.marks) == (2, {"¶": f"BOREP: {rounds}"})
    assert entry.search == f"dev scores of {rounds}"
    entry = rows_of(table1, *search, setting("mean", False, 77, 99, 4))["BOREP"]["CR"]
    assert (entry.mean, entry.marks) == (
        4,
        {"¶": f"BOREP: {rounds}".replace("the best 2", "3 of them")},
    )


def test_fewer_seeds_and_smaller_grids_are_marked():
    rows = rows_of(table1, scored("borep", "CR", 70, 70, seeds=[1, 2]))
    assert rows["BOREP"]["CR"].marks == {"†": "2 seeds", "‡": "BOREP: 1 of 4 settings"}
    assert rows["BOREP"]["MR"].mean is None


def test_other_settings_count_only_where_none_of_the_papers_was_run():
    row = rows_of(
        table1,
        scored("borep", "CR", dev=10, test=1),
        scored("borep", ["CR", "MR"], dev=20, test=2, max_tokens=None),
        scored("borep", ["CR", "MR", "TREC"], dev=30, test=3, init="he"),
    )["BOREP"]
    assert [row[task].mean for task in ("CR", "MR", "TREC")] == [1, 2, 3]
    assert row["MR"].marks == {"‡": "settings from outside it"}


def test_padded_and_projected_runs_do_not_compete_with_plain_ones():
    runs = [
        scored("randlstm", "CR", dev=10, test=1, pooling="max"),
        scored("randlstm", ["CR", "MR"], dev=90, test=2, pooling="max", pool_padding="sorted"),
        scored("randlstm", ["CR", "MR"], dev=90, test=3, projected_from=512),
    ]
    row = rows_of(table1, *runs)["RandLSTM"]
    assert (row["CR"].mean, row["MR"].mean) == (1, None)
    assert rows_of(table5, *runs)["Sorted RandLSTM"]["CR"].mean == 2
    (summary,) = summarise(table_of(*runs), most_rows=1)
    assert sorted(row.entries["CR"].mean for row in summary.rows) == [1, 2, 3]


def test_tables_3_and_4_take_one_setting_for_all_tasks():
    runs = [
        scored("randlstm", CLASSIFICATION[1:], dev=60, test=1, pooling="mean"),
        scored("randlstm", ["MR", "WC"], dev=10, test=1, pooling="mean"),  # its mean is 53.75
        scored("randlstm", CORRELATION, dev=90, test=1, pooling="mean"),
        scored("randlstm", [*DOWNSTREAM, "WC"], dev=54, test=2, pooling="max"),
    ]
    rows = rows_of(table4, *runs)
    assert {entry.mean for entry in rows["RandLSTM (class.)"].values()} == {2}
    assert {entry.mean for entry in rows["RandLSTM (corr.)"].values()} == {1}
    assert rows_of(table3, *runs)["RandLSTM (4096d, class.)"]["WC"].mean == 2


def test_a_wide_esn_has_a_full_grid_if_it_is_the_winner_of_one():
    grid = [
        dict(zip(GRIDS["esn"], v, strict=True)) for v in itertools.product(*GRIDS["esn"].values())
    ]
    search = [scored("esn", "CR", dev=n, test=0, seeds=[10], **s) for n, s in enumerate(grid)]
    for setting, marks in ((grid[-1], "¶"), (grid[0], "‡")):
        wide = scored("esn", "CR", 1, 80, dim=24576, **setting)
        entry = rows_of(table2, *search, wide)["ESN"]["CR"]
        assert (entry.mean, entry.symbols) == (80, marks)


def test_the_grids_have_the_papers_264_settings():
    sizes = {encoder: grid_size(grid) for encoder, grid in GRIDS.items()}
    assert sizes == {"boe": 2, "borep": 4, "randlstm": 2, "esn": 256}


def test_every_published_figure_has_a_place():
    study = Study(choose_scope(table_of(scored("boe", "CR", 1, 1)), {}))
    places = [row.published.keys() & row.entries.keys() for t in TABLES for row in t(study).rows]
    assert sum(map(len, places)) == 648


def test_differences_use_the_best_random_encoder_and_need_all_three():
    rows = rows_of(
        table1,
        scored("boe", ["CR", "MR"], 1, 99),
        scored("borep", ["CR", "MR"], 1, 80),
        scored("randlstm", ["CR", "MR"], 1, 81),
        scored("esn", "CR", 1, 79),
        scored("precomputed", "CR", 1, 90, vectors={}, model="ST-LN"),
    )
    quoted, measured = rows["Δ InferSent-3, BestRand"], rows["Δ ST-LN, BestRand"]
    assert (quoted["CR"].mean, quoted["CR"].symbols) == (pytest.approx(83.4 - 81), "‡§")
    assert (measured["CR"].mean, measured["CR"].symbols, measured["MR"].mean) == (9, "‡", None)


def test_an_average_needs_every_task():
    rows = rows_of(
        table7,
        scored("borep", DOWNSTREAM[1:], 1, 80),
        scored("borep", "MR", 1, 70),
        scored("borep", DOWNSTREAM[1:], 1, 80, init="he"),
    )
    assert (rows["BOREP Heuristic"]["Avg."].mean, rows["BOREP He"]["Avg."].mean) == (79, None)


def test_table_8_ends_with_the_gain_from_pretrained_vectors():
    extras = {"heuristic": {"heuristic": "normal"}, "normal": {"normal_std": 0.1}}
    runs = []
    for n, init in enumerate(["heuristic", "uniform", "normal", "orthogonal", "he", "xavier"]):
        random = {"name": "random", "dim": 300, "init": init, **extras.get(init, {})}
        runs += [scored("boe", "CR", 1, 60 + n, vectors=random)]
        runs += [scored("boe", "CR", 1, 99, vectors={**random, "dim": 4096}, dim=4096)]
        for encoder in ("borep", "randlstm"):
            runs += [scored(encoder, "CR", 1, 50, vectors=random, init=init)]
            runs += [scored(encoder, "CR", 1, 80 - n, init=init)]
    rows = rows_of(table8, *runs)
    assert rows["BOE (4096d) He"]["CR"].mean == 99
    assert rows["Δ GloVe, Random"]["CR"].mean == 80 - 65


def test_trained_encoders_are_quoted_until_they_are_run():
    fasttext = {"name": "fasttext", "content": "f", "dim": 300}
    runs = [
        scored("boe", "CR", 1, 1),
        scored("infersent", "CR", 1, 71, version=1, pool_padding="sorted", weights="trained"),
        scored("infersent", "CR", 1, 72, version=2, vectors=fasttext, seeds=[10]),
        scored("infersent", "CR", 1, 73, version=3, weights="random"),
        scored("infersent", "CR", 1, 74, version=3, dim=24576, projected_from=4096),
    ]
    rows = rows_of(table1, *runs)
    cells = [row["CR"] for label, row in rows.items() if label.startswith("InferSent")]
    assert [(cell.mean, cell.symbols) for cell in cells] == [(71, ""), (72, ""), (83.4, "§")]
    assert rows_of(table2, *runs)["InferSent-3 4096×6"]["CR"].mean == 74


def test_small_sweeps_fill_the_tables_at_their_own_widths():
    runs = [scored("borep", "CR", 1, dim, dim=dim) for dim in (16, 32, 64)]
    runs += [scored("borep", "CR", 0, 0, dim=32, pooling="max")]
    assert rows_of(table1, *runs)["BOREP"]["CR"].mean == 32
    assert rows_of(table2, *runs)["BOREP"]["CR"].mean == 64
    assert [key for key in rows_of(figure1, *runs) if "ESN" in key] == [
        "ESN 16",
        "ESN 32",
        "ESN 64",
    ]


@pytest.mark.parametrize(
    ("other", "wanted"),
    [
        ({"vectors": HUB}, {"vectors": "mini"}),
        ({"vectors": HUB}, {"vectors": "hub"}),
        ({"protocol": "paper(kfold=2)"}, {"protocol": "paper("}),
        ({"data": "demo"}, {"data": "demo"}),
    ],
)
def test_conditions_are_never_mixed(other, wanted):
    runs = [scored("boe", "CR", 10, 1), scored("boe", ["CR", "MR"], 90, 2, pooling="max", **other)]
    row = rows_of(table1, *runs)["BOE"]
    assert (row["CR"].mean, row["MR"].mean) == (1, None)
    assert rows_of(table1, *runs, **wanted)["BOE"]["CR"].mean == 2
    assert len(choose_scope(table_of(*runs), {}).left_out) == 1


def test_versions_of_a_task_and_a_users_task_of_the_same_name_are_kept_apart():
    results = table_of(
        scored("boe", "CR", 1, 1, content="aaa"),
        scored("boe", "CR", 1, 2, content="bbb", seeds=[7]),
        scored("boe", "CR", 1, 3, content="ccc", data="file"),
    )
    scope = choose_scope(results, {})
    assert (set(scope.results["test"]), scope.left_out) == ({1}, ["--data-version bbb (of CR)"])
    assert set(choose_scope(results, {}, ["b"]).results["test"]) == {2}
    with pytest.raises(InputError, match=r"Choices:\n  --data senteval .* --vectors glove"):
        choose_scope(results, {"vectors": "fasttext"})


def test_verdicts_allow_for_both_deviations():
    # Published: MR 77.3 ± 0.2, CR 78.6 ± 0.3, MPQA 87.6 ± 0.1, TREC 81.5 ± 0.8.
    tests = {"MR": [77.3, 81.3], "CR": 77.6, "MPQA": 86.0, "TREC": 83.1}
    cells = compared(*(scored("boe", task, 1, test, seeds=[1, 2]) for task, test in tests.items()))
    assert cells[["difference", "verdict", "within_tolerance"]].to_numpy().tolist() == [
        [2.0, "agrees", False],
        [-1.0, "close", True],
        [-1.6, "lower", False],
        [1.6, "agrees", True],
    ]
    assert headline(cells).endswith(
        "2 of the 4 compared, or 50% (Table 1: 2 of 4). "
        "Compared scores with fewer seeds or settings than the paper's: 4."
    )


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({"vectors": GLOVE, "coverage": 0.9}, 1),
        ({"vectors": EXCERPT, "coverage": 0.99}, 1),
        ({"vectors": EXCERPT, "coverage": 0.98}, 0),
        ({"vectors": {"name": "file", "content": "0123456789", "dim": 300}}, 0),
        ({"vectors": HUB}, 0),
        ({"protocol": "prototyping"}, 0),
        ({"data": "demo"}, 0),
        ({"dim": 512}, 0),
        ({"vectors": {**EXCERPT, "dim": 50}}, 0),
        ({"init": "he"}, 0),
        ({"pooling": "sum"}, 0),
        ({"max_tokens": None}, 1),
    ],
)
def test_only_the_papers_conditions_are_compared(changes, count):
    assert len(compared(scored("borep", "CR", 1, 79, **changes))) == count


def test_a_stray_run_at_the_papers_width_does_not_empty_table_1():
    runs = [scored("borep", ["CR", "MR"], 1, 50, dim=1024), scored("borep", "CR", 1, 60)]
    assert rows_of(table1, *runs)["BOREP"]["CR"].mean == 50
    runs += [scored("borep", "MR", 1, 60, seeds=[10])]
    assert rows_of(table1, *runs)["BOREP"]["CR"].mean == 60


def test_beside_the_papers_table_1_table_2_keeps_the_papers_width():
    runs = [scored("borep", "CR", 1, 50), scored("borep", "CR", 1, 60, dim=8192)]
    assert rows_of(table2, *runs)["BOREP"]["CR"].mean is None


def test_tables_say_where_they_depart_from_the_paper():
    results = table_of(scored("boe", "CR", 1, 1, vectors=HUB, protocol="prototyping"))
    captions = {t.name: t.caption for t in PaperReport(choose_scope(results, {})).tables}
    both = (
        "Not as in the paper: word vectors from the embedding table of mini; protocol prototyping. "
    )
    assert captions["table1"].startswith(both)
    assert "Not as in" not in captions["table6"]
    assert captions["table8"].startswith("Not as in the paper: protocol prototyping. ")


@pytest.mark.parametrize(
    ("label", "keys"),
    [
        ("paper with TF32", ["tf32=true"]),
        ("paper(nhid=50) with TF32", ["protocol.nhid=50", "tf32=true"]),
        ("prototyping(optim=sgd, lr=1)", ["protocol=prototyping", "protocol.optim='sgd, lr=1'"]),
        ("paper(kfold=2, optim=sgd,lr=1)", ["protocol.kfold=2", "protocol.optim='sgd,lr=1'"]),
        ("paper(train_size=100)", ["train_size=100"]),
    ],
)
def test_the_command_for_missing_scores_has_the_same_protocol(label, keys):
    assert Condition(protocol_settings=json.dumps(settings_in_label(label))).overrides == keys


@pytest.mark.parametrize(("std", "keys"), [(HubVectors.std, []), (None, ["vectors.std=null"])])
def test_the_command_for_missing_cells_has_the_same_vectors(std, keys):
    scope = choose_scope(table_of(scored("boe", "CR", 1, 1, vectors={**HUB, "std": std})), {})
    assert scope.condition.overrides == ["vectors=hub", "vectors.model=mini", *keys]


def test_a_task_without_dev_scores_does_not_stop_a_summary_from_choosing():
    runs = [
        scored("boe", "CR", dev=2, test=1, pooling="mean"),
        scored("boe", "CR", dev=1, test=2, pooling="max"),
        scored("boe", "STS12", dev=None, test=3),
    ]
    chosen, apart = summarise(table_of(*runs), most_rows=1)
    assert ([row.entries["CR"].mean for row in chosen.rows], apart.columns) == ([1], ["STS12"])


def test_published_figures_stand_only_beside_scores_on_glove():
    table = table1(Study(choose_scope(table_of(scored("boe", "CR", 1, 1, vectors=HUB)), {})))
    assert [row.label for row in table.rows if not row.hidden] == [
        "BOE",
        "BOREP",
        "RandLSTM",
        "ESN",
    ]
    assert [row.label for row, _, entry in table.entries() if entry.mean] == ["BOE"]


def test_a_trained_row_shows_one_model_and_marks_that_there_are_others():
    def run(tasks, dev, checkpoint):
        return scored("infersent", tasks, dev, dev, version=3, checkpoint=checkpoint)

    runs = [run("CR", 99, "a"), run("CR", 80, "b"), run("MR", 50, "b"), run(["CR", "MR"], 70, "c")]
    row = rows_of(table1, *runs)["InferSent-3 = fixed pad, G"]
    assert (row["CR"].mean, row["MR"].mean) == (70, 70)
    assert row["CR"].marks == {"◊": "shown: c, of 3"}


def test_the_page_has_only_the_tables_that_were_run():
    def shown(*runs):
        sections = PaperReport(choose_scope(table_of(*runs), {})).sections()
        return [section.name for section in sections if section.tables and not section.hidden]

    runs = [scored("boe", "CR", 1, 1), scored("borep", "CR", 1, 1)]
    assert shown(*runs) == ["table1"]
    assert shown(*runs, scored("borep", "CR", 1, 1, dim=512)) == ["table1", "figure1"]
