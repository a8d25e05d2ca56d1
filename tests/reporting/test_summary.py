"""The summary's rows and labels."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.scores import GLOVE, scored, table_of
from untrained.reporting.overview import settings_section, summary_section, what_was_run
from untrained.results.summary import summarise

REVISION = "c9745ed1d9f207416be6d2e6f8de32d1f16199bf"


def titles(*groups, **options):
    (summary,) = summarise(table_of(*groups), **options)
    return [row.title for row in summary.rows]


def hub(model="sentence-transformers/all-MiniLM-L6-v2", revision=REVISION, **settings):
    return scored(
        "hub", "CR", 1, 1, vectors={}, dim=384, model=model, revision=revision, **settings
    )


def test_labels_are_short_and_name_the_model():
    custom = scored(
        "custom", "CR", 1, 1, vectors={}, dim=0, model="my.module.Squares", code_hash="a" * 20
    )
    random = hub(weights="random", keep_word_embeddings=False)
    assert titles(hub(weights="trained"), random, custom, scored("boe", "CR", 1, 1)) == [
        "all-MiniLM-L6-v2 384 weights=random",
        "all-MiniLM-L6-v2 384 weights=trained",
        "boe 300",
        "Squares",
    ]
    assert titles(random) == ["all-MiniLM-L6-v2 weights=random"]


def test_a_hash_or_an_owner_shows_only_where_nothing_else_tells_rows_apart():
    assert titles(hub("a/m"), hub("b/m")) == ["a/m", "b/m"]
    assert titles(hub("a/m"), hub("a/m", "0" * 40)) == [
        "m revision=00000000",
        "m revision=c9745ed1",
    ]


def test_a_large_grid_shrinks_to_one_row_and_leaves_small_comparisons_alone():
    grid = [scored("esn", "CR", n, n, seeds=[1], sparsity=n / 100) for n in range(50)]
    pair = [scored("randlstm", "CR", 1, 1, pooling=pooling) for pooling in ("max", "last")]
    assert titles(*grid, *pair) == ["esn mean best of 50", "randlstm last", "randlstm max"]
    assert titles(*grid, *pair, most_rows=2)[1] == "randlstm last/max best of 2"


def test_best_of_counts_the_settings_that_a_task_has():
    def runs(task, *sparsities):
        return [scored("esn", task, 1, 1, sparsity=sparsity) for sparsity in sparsities]

    first = runs("CR", 0.1, 0.2)
    assert titles(*first, *runs("MR", 0.3, 0.4), most_rows=1) == ["esn best of 2"]
    assert titles(*first, *runs("MR", 0.3, 0.4, 0.5), most_rows=1) == ["esn best of 2 to 3"]


def test_any_main_metric_is_shown_and_named():
    metrics = [{"name": "ndcg_at_10", "dev": None, "test": 64.5}]
    search = [replace(r, metrics=metrics) for r in scored("boe", "scifact", 1, 1, data="file")]
    (summary,) = summarise(table_of(search, scored("boe", ["CR", "MR"], 1, 1)))
    assert summary.rows[0].entries["scifact"].mean == 64.5
    assert summary.notes == ["Metric: accuracy, but nDCG@10 on scifact."]


SETTINGS = st.fixed_dictionaries(
    {
        "encoder": st.sampled_from(["dan", "custom"]),
        "vectors": st.sampled_from([GLOVE, {**GLOVE, "content": "f" * 20}, {}]),
        "protocol": st.sampled_from(
            ["paper", "paper(nhid=5)", "paper with TF32", "paper(shots=2)"]
        ),
        "dim": st.sampled_from([0, 8]),
    },
    optional={
        "model": st.sampled_from(["a.X", "b.X"]),
        "pooling": st.just("max"),
        "layers": st.sampled_from([1, "x" * 50 + "a", "x" * 50 + "b"]),
        "args": st.sampled_from([{"size": 1}, {"deep": False}]),
    },
)


@given(st.lists(SETTINGS, min_size=2, max_size=5, unique_by=lambda own: str(sorted(own.items()))))
def test_rows_that_differ_have_different_labels(settings):
    runs = [scored(tasks="CR", dev=1, test=1, seeds=[1], **own) for own in settings]
    assert len(set(titles(*runs))) == len(settings)


def test_results_that_hold_no_score_still_make_a_report():
    results = table_of(scored("none", "CR", None, 61.7, seeds=[0], vectors={}, dim=0))
    (measures,) = summarise(results)
    assert measures.rows[0].entries["CR"].mean == 61.7
    assert what_was_run(results) == "1 result, none of which is an encoder's score."
    assert (summary_section(results).hidden, settings_section(results, []).hidden) == (True, True)
