"""Tables 4 to 8, from the paper's appendices."""

from dataclasses import replace
from typing import Any

from untrained.paper.conditions import Condition
from untrained.paper.grids import (
    CLASSIFICATION,
    CORRELATION,
    DOWNSTREAM,
    GRIDS,
    INITS,
    NAMES,
    RANDOM_ENCODERS,
    WIDTH,
    WORD_WIDTH,
)
from untrained.paper.layout import SCORES, at_width, average_of, difference, laid_out
from untrained.paper.published import published
from untrained.paper.study import Study
from untrained.results.entries import Row, Table, with_average

_INITIALISED = "Pooling is chosen on dev for each task; He and Kaiming are the same scheme."
# Where the paper's code draws word vectors otherwise than its text says.
_DRAWN: dict[str, dict[str, Any]] = {
    "heuristic": {"heuristic": "normal"},
    "normal": {"normal_std": 0.1},
}
_NORMAL_STD = {"borep": 0.1, "randlstm": 1.0}


def table4(study: Study) -> Table:
    rows = [row for encoder in RANDOM_ENCODERS for row in _overall_winners(study, encoder)]
    caption = (
        f"One setting for all tasks, {at_width(study)}: the best on dev over the eight "
        f"classification tasks (class.) or the two correlation tasks (corr.). {SCORES}"
    )
    return laid_out(study, "Table 4", caption, rows)


def _overall_winners(study: Study, encoder: str) -> list[Row]:
    """A row for each group of tasks, or one if the same setting wins both."""
    both, rows = f"{NAMES[encoder]} (class., corr.)", []
    for kind, deciding in (("class.", CLASSIFICATION), ("corr.", CORRELATION)):
        label = f"{NAMES[encoder]} ({kind})"
        figures = published(4, label) or published(4, both)
        rows.append(Row(label, study.best_overall(encoder, deciding), figures))
    first, second = ([(one.setting, one.mean) for one in row.entries.values()] for row in rows)
    if first != second or not (rows[0].has_results or published(4, both)):
        return rows
    # Where the paper has two rows, a task is compared with the one that was chosen for its group.
    chosen = {task: rows[task in CORRELATION] for task in DOWNSTREAM}
    entries = {task: row.entries[task] for task, row in chosen.items()}
    return [Row(both, entries, {task: row.published[task] for task, row in chosen.items()})]


def table5(study: Study) -> Table:
    tasks, rows = DOWNSTREAM[:5], []
    grid = {**GRIDS["randlstm"], "pooling": ["max"]}
    trained: dict[str, dict[str, Any]] = {
        "InferSent": {"encoder": "infersent", "vectors": "glove", "version": 1},
        "GenSen": {"encoder": "precomputed", "vectors": "none", "model": "GenSen"},
    }
    for group, order in (("Sorted", "sorted"), ("Unsorted", "shuffled"), ("By length", "length")):
        runs = study.runs("randlstm", study.width, pool_padding=order)
        entries = study.best_per_task(runs, grid, study.width == WIDTH, tasks)
        rows.append(Row("RandLSTM", entries, published(5, "RandLSTM", group), group=group))
        for name, model in trained.items():
            row = study.trained((5, name, group), tasks=tasks, pool_padding=order, **model)
            if row.published or row.has_results:
                rows.append(row)
    caption = (
        f"Max pooling over padding, {at_width(study)}. Sorted batches are SentEval's: by length, "
        "then by label. Batches by length alone, which the paper does not have, keep the padding "
        "but do not leak the label. Test accuracy; mean ± std over seeds."
    )
    return laid_out(study, "Table 5", caption, rows)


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
    table = laid_out(study, "Table 6", caption, rows, [WIDTH], Condition(study.condition.data))
    return replace(table, heading="", has_best=False, guesses={})


def table7(study: Study) -> Table:
    rows = [replace(row, entries=with_average(row.entries)) for row in _with_weights(study)]
    caption = f"Six initialisations {at_width(study)}. {_INITIALISED} {SCORES}"
    return laid_out(study, "Table 7", caption, rows)


def table8(study: Study) -> Table:
    words = study.random_word_width
    narrow, wide = _block(study, "boe", words, WORD_WIDTH), _block(study, "boe", study.width, WIDTH)
    encoders = _with_weights(study, words)
    source = "GloVe" if study.condition.family in ("glove", "none") else "Table 7"
    gain = difference(f"Δ {source}, Random", _with_weights(study), [*narrow, *encoders])
    caption = (
        f"Random word vectors, drawn like the encoder's weights; encoders {at_width(study)}. "
        f"{_INITIALISED} The Δ row is the highest score of Table 7 minus the highest here, "
        f"the wide BOE aside. {SCORES}{average_of(gain)}"
    )
    condition = replace(study.condition, vectors="", vectors_settings="{}")
    return laid_out(study, "Table 8", caption, [*narrow, *wide, *encoders, gain], (), condition)


def _with_weights(study: Study, words: int | None = None) -> list[Row]:
    return [*_block(study, "borep", words), *_block(study, "randlstm", words)]


def _block(
    study: Study, encoder: str, words: int | None, paper_words: int = WORD_WIDTH
) -> list[Row]:
    """Rows of Table 8 on random vectors that are `words` wide, or else of Table 7."""
    dim, rows = study.width_of(encoder, study.width), []
    paper_sized = dim in (None, WIDTH) and words in (None, paper_words)
    group, paper_group = (
        NAMES[encoder] if dim else f"{NAMES[encoder]} ({width}d)" for width in (words, paper_words)
    )
    for init in INITS:
        vectors = {"name": "random", "dim": words, "init": init, **_DRAWN.get(init, {})}
        runs = study.runs(encoder, dim, vectors if words else None, init=init if dim else None)
        grid = {name: own if name == "pooling" else own[:1] for name, own in GRIDS[encoder].items()}
        if dim:  # BOE has no weights
            std = _NORMAL_STD[encoder] if init == "normal" else None
            grid |= {"init": [init], "normal_std": [std]}
        label = "Kaiming" if (encoder, init) == ("randlstm", "he") else init.capitalize()
        figures = published(8 if words else 7, label, paper_group)
        rows.append(Row(label, study.best_per_task(runs, grid, paper_sized), figures, group=group))
    return rows


TABLES = [table4, table5, table6, table7, table8]
