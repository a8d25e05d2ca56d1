"""One subset and split of a task of the `mteb` package, as a task of ours."""

import random
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from untrained.errors import InputError, warn
from untrained.raw_text import RawText
from untrained.tasks.beir import document_text
from untrained.tasks.embedding.mteb_scope import (
    SEED,
    NotTaken,
    base_of,
    has_candidates,
    main_metric,
)
from untrained.tasks.embedding.readers import labelled_splits, raw_split
from untrained.tasks.judged import counted, searched_splits
from untrained.tasks.task import Rules, Split, Task
from untrained.text import Sentence

_LEGACY_PLAN = {"draws": 1, "draw_size": 0, "batch_size": 500}
_NO_LABEL = -1


def converted(own: Any, subset: str, split: str, name: str) -> Task:
    """`own` must be loaded."""
    data = own.dataset.get(subset, own.dataset)
    if getattr(own, "parallel_subsets", False):  # one table, with a column for each language
        sides = zip(("sentence1", "sentence2"), subset.split("-"), strict=True)
        data = {split: {side: own.dataset[split][column] for side, column in sides}}
    return _CONVERTERS[base_of(own).__name__](own, data, split, name)


def _unless(metric: str, usual: str) -> str | None:
    """A kind's usual metric is not named, so that it is no part of the task's fingerprint."""
    return None if metric == usual else metric


def _classification(own: Any, data: Any, split: str, name: str) -> Task:
    names = {"train": own.train_split} | ({} if split == own.train_split else {"test": split})
    columns = own.input_column_name, own.label_column_name
    rows = {ours: [*zip(*_columns(data[s], *columns), strict=True)] for ours, s in names.items()}
    plan = {"draws": own.n_experiments, "shots": own.samples_per_label}
    if own.is_cross_validation:
        plan |= {"draws": 1, "folds": own.n_splits}
    elif split == own.train_split:  # no test split of ours, or other protocols would be misled
        plan["tests_on_train"] = True
    rules = Rules(metric=_unless(main_metric(own), "accuracy"), mteb=plan)
    return Task(name, "classes", *labelled_splits(rows), rules)


def _multilabel(own: Any, data: Any, split: str, name: str) -> Task:
    from mteb.abstasks.abstask import _multilabel_subsampling
    from sklearn.preprocessing import MultiLabelBinarizer

    parts: Any = {"train": data[own.train_split], "test": data[split]}
    if (most := own.max_eval_samples) is not None and len(parts["test"]) > most:
        parts = _multilabel_subsampling(parts, SEED, ["test"], own.label_column_name, most)
    rows = {s: _columns(parts[s], own.input_column_name, own.label_column_name) for s in parts}
    if any(len({*labels}) < len(labels) for labels in rows["train"][1]):
        raise NotTaken(own, "repeats a label in a row, which moves its draws. Run it with mteb.")
    binarizer = MultiLabelBinarizer().fit([*rows["train"][1], *rows["test"][1]])
    splits = {
        part: raw_split([texts], binarizer.transform(labels).astype(np.int8))
        for part, (texts, labels) in rows.items()
    }
    plan = {"draws": own.n_experiments, "shots": own.samples_per_label}
    rules = Rules(metric=main_metric(own), mteb=plan)
    return Task(name, "multilabel", splits, tuple(map(str, binarizer.classes_)), rules)


def _clustering(own: Any, data: Any, split: str, name: str) -> Task:
    """Each level of a hierarchy of labels is a split."""
    rows, most = data[split], own.max_document_to_embed
    plan = {
        "draws": own.n_clusters,
        "draw_size": own.max_documents_per_cluster,
        "batch_size": own.k_mean_batch_size,
    }
    if own.max_fraction_of_documents_to_embed is not None:
        most = int(own.max_fraction_of_documents_to_embed * len(rows))
    if most is not None:
        plan["sampled_from"] = len(rows)
        rows = rows.select(random.Random(SEED).sample(range(len(rows)), min(most, len(rows))))
    texts, labels = _columns(rows, own.input_column_name, own.label_column_name)
    paths = [label if isinstance(label, list) else [label] for label in labels]
    levels = {}
    for level in range(max(map(len, paths)))[: own.max_depth]:
        # As in the package: among words the mark becomes a word, and so a class of its own.
        found = np.array([path[level] if path[level:] else _NO_LABEL for path in paths]).tolist()
        levels[f"level {level}"] = [
            (text, label) for text, label in zip(texts, found, strict=True) if label != _NO_LABEL
        ]
    if most is not None and max(map(len, levels.values())) < len(rows):
        plan["sampled"] = len(rows)
    return Task(name, "clustering", *labelled_splits(levels), Rules(mteb=plan))


def _legacy_clustering(own: Any, data: Any, split: str, name: str) -> Task:
    """Each row is a set of texts, which is clustered once."""
    sets = zip(*_columns(data[split], own.input_column_name, own.label_column_name), strict=True)
    rows = {f"set {number}": [*zip(*one, strict=True)] for number, one in enumerate(sets)}
    return Task(name, "clustering", *labelled_splits(rows), Rules(mteb=_LEGACY_PLAN))


def _similarity(own: Any, data: Any, split: str, name: str) -> Task:
    *sides, scores = _columns(data[split], *own.column_names, "score")
    test = _pairs(own, sides, np.array(scores, float))
    return Task(name, "similarity", {"test": test}, rules=Rules(metric=main_metric(own)))


def _duplicates(own: Any, data: Any, split: str, name: str) -> Task:
    names = own.input1_column_name, own.input2_column_name, own.label_column_name
    rows = data[split][0] if len(data[split]) == 1 else data[split]  # one row of lists
    *sides, labels = _columns(rows, *names)
    test, metric = _pairs(own, sides, np.array(labels, int)), _unless(main_metric(own), "ap")
    return Task(name, "duplicates", {"test": test}, rules=Rules(metric=metric))


def _pairs(own: Any, sides: list[list[str]], targets: np.ndarray) -> Split:
    """A task may give its sides the prompts of a search."""
    columns: list[list[Sentence]] = []
    for side, prompt in zip(sides, (own.input1_prompt_type, own.input2_prompt_type), strict=True):
        role: Any = prompt.value if prompt else ""
        columns.append([RawText(text, role) for text in side])
    return Split(tuple(columns), targets)


def _bitext(own: Any, data: Any, split: str, name: str) -> Task:
    first, second = _columns(data[split], "sentence1", "sentence2")
    if isinstance(data[split], Mapping) and "gold" in data[split]:
        raise NotTaken(own, "lists its pairs apart from its sentences. Run it with mteb.")
    return Task(name, "bitext", {"test": raw_split([first, second], np.zeros(len(first), int))})


def _search(own: Any, data: Any, split: str, name: str) -> Task:
    parts, candidates = data[split], data[split].get("top_ranked")
    if candidates is None and has_candidates(own):
        raise InputError(
            f"{name} came without its queries' candidates (top_ranked), which the mteb package "
            "cannot find in Hugging Face's cache while it is offline. Load it online."
        )
    queries = _by_id(parts["queries"], _query_text, name)
    documents = _by_id(parts["corpus"], document_text, name)
    judgements = {
        query: {document: int(value) for document, value in judged.items()}
        for query, judged in parts["relevant_docs"].items()
    }
    if unjudged := [query for query in queries if not judgements.get(query)]:
        warn(f"{name}: {counted(unjudged, queries)} queries have no judgements, and are left out.")
    task = Task(
        name,
        "retrieval",
        searched_splits(name, queries, documents, judgements, candidates, own.ignore_identical_ids),
    )
    metric = main_metric(own)
    if candidates is None:
        return replace(task, rules=Rules(metric=_unless(metric, "ndcg_at_10")))
    if metric == "map_at_1000" and max(map(len, candidates.values())) <= 1000:
        metric = "map"  # nothing is cut off
    return replace(task, kind="reranking", rules=Rules(metric=_unless(metric, "map")))


def _query_text(query: Mapping[str, Any]) -> str:
    text, instruction = query["text"], query.get("instruction")
    if isinstance(text, str):
        return text if instruction is None else f"{text} {instruction}"
    turns = (turn if isinstance(turn, str) else "{role}: {content}".format(**turn) for turn in text)
    return " ".join(filter(None, [instruction, "; ".join(turns)]))


def _by_id(rows: Any, text_of: Callable[[Any], str], name: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for row in rows:
        text = text_of(row)
        if texts.setdefault(row["id"], text) != text:
            raise InputError(f"{name}: the id {row['id']!r:.40} has two different texts.")
    if repeats := len(rows) - len(texts):
        warn(f"{name}: {repeats:,} ids come again with the same text. Each counts once.")
    return texts


def _columns(rows: Any, *names: str) -> list[list[Any]]:
    return [list(rows[name][:]) for name in names]


_CONVERTERS = {
    "AbsTaskBitextMining": _bitext,
    "AbsTaskClassification": _classification,
    "AbsTaskClustering": _clustering,
    "AbsTaskClusteringLegacy": _legacy_clustering,
    "AbsTaskMultilabelClassification": _multilabel,
    "AbsTaskPairClassification": _duplicates,
    "AbsTaskRetrieval": _search,
    "AbsTaskSTS": _similarity,
}
