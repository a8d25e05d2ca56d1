"""Tables 4 to 8, from the paper's appendices."""

from dataclasses import replace
from typing import Any

from untrained.reporting.published import published
from untrained.reporting.rows import SCORES, at_width, sweep_overrides, trained_row
from untrained.reporting.study import PAPER_WORD_WIDTH, Study
from untrained.reporting.tables import AVERAGE, Row, Table, difference, with_average
from untrained.results.tuning import (
    CLASSIFICATION,
    CORRELATION,
    DOWNSTREAM,
    GRIDS,
    NAMES,
    PAPER_WIDTH,
    RANDOM_ENCODERS,
    Grid,
)

_INITS = ("heuristic", "uniform", "normal", "orthogonal", "he", "xavier")
_INITIALISED = "Pooling is chosen on dev for each task; He and Kaiming are the same scheme."
# Where the paper's code draws word vectors otherwise than its text says.
_DRAWN: dict[str, dict[str, Any]] = {
    "heuristic": {"heuristic": "normal"},
    "normal": {"normal_std": 0.1},
}
_NORMAL_STD = {"borep": 0.1, "randlstm": 1.0}


def table4(study: Study) -> Table:
    rows = []
    for encoder in RANDOM_ENCODERS:
        name = NAMES[encoder]
        by_kind = {
            "class.": study.best_overall(encoder, CLASSIFICATION),
            "corr.": study.best_overall(encoder, CORRELATION),
        }
        merged = published(4, f"{name} (class., corr.)")  # in the paper, one setting wins both
        if merged and by_kind["class."] == by_kind["corr."]:
            by_kind = {"class., corr.": by_kind["class."]}
        for kind, entries in by_kind.items():
            label = f"{name} ({kind})"
            rows.append(Row(label, entries, published(4, label) or merged))
    caption = (
        f"One setting for all tasks, {at_width(study)}: the best on dev over the eight "
        f"classification tasks (class.) or the two correlation tasks (corr.). {SCORES}"
    )
    return Table("table4", caption, DOWNSTREAM, rows, sweep_overrides(study), study.departures)


def table5(study: Study) -> Table:
    tasks, rows = DOWNSTREAM[:5], []
    grid = {**GRIDS["randlstm"], "pooling": ["max"]}
    trained: dict[str, dict[str, Any]] = {
        "InferSent": {"encoder": "infersent", "vectors": "glove", "version": 1},
        "GenSen": {"encoder": "precomputed", "vectors": "none", "model": "GenSen"},
    }
    for group, order in (("Sorted", "sorted"), ("Unsorted", "shuffled"), ("By length", "length")):
        runs = study.runs("randlstm", study.width, pool_padding=order)
        entries = study.best_per_task(runs, grid, study.width == PAPER_WIDTH, tasks)
        rows.append(Row("RandLSTM", entries, published(5, "RandLSTM", group), group=group))
        for name, model in trained.items():
            row = trained_row(study, 5, name, tasks, group, pool_padding=order, **model)
            if row.published or row.has_results:
                rows.append(row)
    caption = (
        f"Max pooling over padding, {at_width(study)}. Sorted batches are SentEval's: by length, "
        "then by label. Batches by length alone, which the paper does not have, keep the padding "
        "but do not leak the label. Test accuracy; mean ± std over seeds."
    )
    return Table("table5", caption, tasks, rows, sweep_overrides(study), study.departures)


def table6(study: Study) -> Table:
    columns = {task: (task, "") for task in DOWNSTREAM[:4]}
    columns |= {"SST2 train": ("SST2", ""), "SST2 test": ("SST2", "_test")}
    metrics = {"% Total data sparsed": "padded", "% Class 1 data sparsed": "padded_in_class_1"}
    rows = []
    for label, metric in metrics.items():
        entries = {key: study.padding(task, metric + end) for key, (task, end) in columns.items()}
        rows.append(Row(label, entries, published(6, label)))
    caption = (
        "The share of sentences that SentEval's batches pad (sparsed), and the share of those "
        "that are in class 1. It depends on the data alone."
    )
    return Table(
        "table6", caption, list(columns), rows, ["data=demo"] * study.synthetic, has_best=False
    )


def table7(study: Study) -> Table:
    rows = [
        _initialised(study, 7, encoder, init, study.width)
        for encoder in ("borep", "randlstm")
        for init in _INITS
    ]
    rows = [replace(row, entries=with_average(row.entries)) for row in rows]
    caption = f"Six initialisations {at_width(study)}. {_INITIALISED} {SCORES}"
    return Table(
        "table7", caption, [*DOWNSTREAM, AVERAGE], rows, sweep_overrides(study), study.departures
    )


def table8(study: Study) -> Table:
    words, width = study.random_word_width, study.width

    def block(encoder: str, word_width: int, paper_word_width: int) -> list[Row]:
        rows = []
        for init in _INITS:
            vectors = {"name": "random", "dim": word_width, "init": init, **_DRAWN.get(init, {})}
            dim = study.width_of(encoder, width)
            rows.append(_initialised(study, 8, encoder, init, dim, vectors, paper_word_width))
        return rows

    narrow, wide = block("boe", words, PAPER_WORD_WIDTH), block("boe", width, PAPER_WIDTH)
    encoders = [
        *block("borep", words, PAPER_WORD_WIDTH),
        *block("randlstm", words, PAPER_WORD_WIDTH),
    ]
    source = "GloVe" if study.condition.family in ("glove", "none") else "Table 7"
    gain = difference(f"Δ {source}, Random", table7(study).rows, [*narrow, *encoders])
    caption = (
        f"Random word vectors, drawn like the encoder's weights; encoders {at_width(study)}. "
        f"{_INITIALISED} The last row is the highest score of Table 7 less the highest here, "
        f"the wide BOE aside. {SCORES}"
    )
    if (average := with_average(gain.entries)[AVERAGE].mean) is not None:
        caption += f" The average of the last row is {average:.1f}."
    rows = [*narrow, *wide, *encoders, gain]
    overrides = sweep_overrides(study, with_vectors=False)
    departures = study.condition.departures(with_vectors=False)
    return Table("table8", caption, DOWNSTREAM, rows, overrides, departures)


def _initialised(
    study: Study,
    table: int,
    encoder: str,
    init: str,
    dim: int | None,
    vectors: dict[str, Any] | None = None,
    paper_word_width: int | None = None,
) -> Row:
    """A row of Table 7 or 8, where only the pooling is tuned."""
    grid: Grid = {
        name: values if name == "pooling" else values[:1] for name, values in GRIDS[encoder].items()
    }
    group = paper_group = NAMES[encoder]
    word_width = vectors and vectors["dim"]
    if dim is None:  # BOE has no weights
        runs = study.runs(encoder, dim, vectors)
        group, paper_group = f"{group} ({word_width}d)", f"{group} ({paper_word_width}d)"
    else:
        runs = study.runs(encoder, dim, vectors, init=init)
        std = _NORMAL_STD[encoder] if init == "normal" else None
        grid = {**grid, "init": [init], "normal_std": [std]}
    label = "Kaiming" if (encoder, init) == ("randlstm", "he") else init.capitalize()
    paper_sized = dim in (None, PAPER_WIDTH) and word_width == paper_word_width
    entries = study.best_per_task(runs, grid, paper_sized)
    return Row(label, entries, published(table, label, paper_group), group=group)
