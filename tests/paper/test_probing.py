"""Table 3 on the English treebanks, and the model whose embedding table the encoders read."""

from tests.reporting.scores import GLOVE, rows_of, scored, table_of
from untrained.paper.comparison import compare
from untrained.paper.conditions import choose_scope
from untrained.paper.grids import CLASSIFICATION, NAMES, RANDOM_ENCODERS
from untrained.paper.study import Study
from untrained.paper.tables import table1, table3
from untrained.tasks.catalogue import SUITES

HUB = {"name": "hub", "model": "org/mini", "dim": 384}
BUILT = SUITES["probing-ud"]


def untrained(vectors):
    return [
        result
        for test, encoder in enumerate(NAMES, start=60)
        for tasks, data in ((CLASSIFICATION, "senteval"), (BUILT, "probing"))
        for result in scored(encoder, tasks, 50, test, vectors=vectors, data=data)
    ]


def whole(test, model="org/mini", dim=384, **settings):
    own = {"vectors": {}, "dim": dim, "model": model, "weights": "trained", **settings}
    return scored("hub", "CR", 99, test, **own) + scored(
        "hub", BUILT, 99, test, data="probing", **own
    )


def test_built_tasks_fill_table_3_and_meet_no_published_figure_even_on_glove():
    table = table3(Study(choose_scope(table_of(untrained(GLOVE)), {})))
    assert table.columns == [f"UD {task}" for task in SUITES["probing"]]
    assert [{entry.mean for entry in row.entries.values()} for row in table.rows] == [
        {60 + place} for place in range(len(NAMES))
    ]
    assert compare([table]).empty
    assert "not SentEval's" in table.caption
    assert table.commands[0].endswith("tasks=probing-ud")


def test_sentevals_own_files_come_first():
    rows = rows_of(table3, untrained(GLOVE), scored("boe", "WC", 1, 2))
    assert rows["BOE (300d, class.)"]["WC"].mean == 2


def test_the_whole_model_is_set_against_the_best_random_encoder():
    results = [untrained(HUB), whole(70), whole(75, dim=4096, projected_from=384)]
    results += [whole(1, layer=2), whole(2, weights="random"), whole(3, model="org/other")]
    results += [whole(80, protocol="paper(standardise=True)")]
    assert not choose_scope(table_of(*results), {}).left_out
    best = 60 + max(map(list(NAMES).index, RANDOM_ENCODERS))
    for table, task in ((table1, "CR"), (table3, "UD WC")):
        rows = rows_of(table, *results)
        assert {name: row[task].mean for name, row in rows.items() if "mini" in name} == {
            "mini": 70,
            "Δ mini, BestRand": 70 - best,
            "mini, standardised": 80,
            "mini, projected": 75,
            "Δ mini, projected, BestRand": 75 - best,
        }
