"""A task of the `mteb` package, which does the downloading, as tasks of ours."""

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from untrained.errors import InputError, describe, unknown, warn
from untrained.io.downloads import is_offline
from untrained.progress import progress
from untrained.tasks.beir import document_text
from untrained.tasks.embedding.readers import labelled_splits, raw_split
from untrained.tasks.judged import counted, searched_splits
from untrained.tasks.task import Rules, Task

PREFIX = "mteb:"
_SEED = 42  # the package's default, which the kinds use too
_LEGACY_PLAN = {"draws": 1, "draw_size": 0, "batch_size": 500}


def is_mteb(item: object) -> bool:
    """`mteb:NAME`, `mteb:NAME/SUBSET`, or one of the package's task objects."""
    if isinstance(item, str):
        return item.startswith(PREFIX)
    return "mteb" in sys.modules and isinstance(item, sys.modules["mteb"].AbsTask)


def mteb_tasks(item: Any) -> Iterator[tuple[str, Task]]:
    """A task for each subset, with what names it in `tasks=`."""
    own = _named(item.removeprefix(PREFIX)) if isinstance(item, str) else item
    name, convert = own.metadata.name, _converter(own)
    _load(own)
    split = "test" if "test" in own.eval_splits else own.eval_splits[0]
    for subset in own.hf_subsets:
        label = name if subset == "default" else f"{name}/{subset}"
        data = own.dataset.get(subset, own.dataset)
        if getattr(own, "parallel_subsets", False):  # one table, with a column for each language
            sides = zip(("sentence1", "sentence2"), subset.split("-"), strict=True)
            data = {split: {side: own.dataset[split][column] for side, column in sides}}
        yield PREFIX + label, convert(own, data, split, f"mteb/{label}")


def _named(wanted: str) -> Any:
    if not find_spec("mteb"):
        raise InputError(
            f"{PREFIX}{wanted} needs an extra, from Python 3.11 up: "
            "pip install '.[mteb]' in the checkout"
        )
    import mteb

    name, _, subset = wanted.partition("/")
    try:
        task = mteb.get_task(name)
    except KeyError as error:
        raise InputError(f"The mteb package has no task {name!r}. {error.args[0]}") from None
    if subset and subset not in task.hf_subsets:
        raise unknown(f"subset of {name}", subset, task.hf_subsets)
    task.hf_subsets = [subset] if subset else task.hf_subsets
    return task


def _load(own: Any) -> None:
    from huggingface_hub import constants

    name = PREFIX + own.metadata.name
    if not own.data_loaded:
        if is_offline() and not constants.HF_HUB_OFFLINE:
            raise InputError(
                f"Offline mode is on, and the mteb package would download {name}. To read it "
                "from Hugging Face's cache, set HF_HUB_OFFLINE=1 too."
            )
        try:
            with progress(f"Loading {name}", None):
                own.load_data()
        except Exception as error:  # the libraries' failures share no base class
            raise InputError(f"The mteb package cannot load {name}. {describe(error)}") from error
    if hasattr(own, "convert_v1_dataset_format_to_v2"):
        own.convert_v1_dataset_format_to_v2(num_proc=None)


def _converter(own: Any) -> Callable[[Any, Any, str, str], Task]:
    """By the nearest base class that decides a protocol: a regression is a subclass, too."""
    bases = [base.__name__ for base in type(own).__mro__]
    protocol = next((base for base in bases if base.startswith("AbsTask")), "")
    about = own.metadata
    if list(about.modalities) != ["text"] or protocol not in _CONVERTERS:
        raise InputError(
            f"{PREFIX}{about.name} is of the type {about.type}, "
            f"on {' and '.join(about.modalities)}. "
            "Only these are taken, on text: Classification, Clustering, PairClassification, "
            "Reranking, Retrieval, STS and BitextMining."
        )
    if about.type.startswith("Instruction") or getattr(own, "skip_first_result", False):
        raise InputError(f"{PREFIX}{about.name} has a protocol of its own. Run it with mteb.")
    own_scoring = {"evaluate", "_evaluate_subset", "task_specific_scores"}
    subclasses = type(own).__mro__[: bases.index(protocol)]
    if own.seed != _SEED or any(own_scoring & vars(base).keys() for base in subclasses):
        warn(
            f"{PREFIX}{about.name} has a seed or scoring of its own. It is scored like the others "
            "of its kind here, so its score may differ from MTEB's."
        )
    return _CONVERTERS[protocol]


def _classification(own: Any, data: Any, split: str, name: str) -> Task:
    names = {"train": own.train_split} | ({} if split == own.train_split else {"test": split})
    columns = own.input_column_name, own.label_column_name
    rows = {ours: [*zip(*_columns(data[s], *columns), strict=True)] for ours, s in names.items()}
    plan = {"draws": own.n_experiments, "shots": own.samples_per_label}
    return Task(name, "classes", *labelled_splits(rows), Rules(mteb=plan))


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
        rows = rows.select(random.Random(_SEED).sample(range(len(rows)), min(most, len(rows))))
    texts, labels = _columns(rows, own.input_column_name, own.label_column_name)
    paths = [label if isinstance(label, list) else [label] for label in labels]
    levels = {
        f"level {level}": [
            (text, path[level]) for text, path in zip(texts, paths, strict=True) if path[level:]
        ]
        for level in range(max(map(len, paths)))[: own.max_depth]
    }
    return Task(name, "clustering", *labelled_splits(levels), Rules(mteb=plan))


def _legacy_clustering(own: Any, data: Any, split: str, name: str) -> Task:
    """Each row is a set of texts, which is clustered once."""
    sets = zip(*_columns(data[split], own.input_column_name, own.label_column_name), strict=True)
    rows = {f"set {number}": [*zip(*one, strict=True)] for number, one in enumerate(sets)}
    return Task(name, "clustering", *labelled_splits(rows), Rules(mteb=_LEGACY_PLAN))


def _similarity(own: Any, data: Any, split: str, name: str) -> Task:
    *sides, scores = _columns(data[split], *own.column_names, "score")
    test = raw_split(sides, np.array(scores, float))
    return Task(name, "similarity", {"test": test}, rules=Rules(metric="spearman"))


def _duplicates(own: Any, data: Any, split: str, name: str) -> Task:
    names = own.input1_column_name, own.input2_column_name, own.label_column_name
    rows = data[split][0] if len(data[split]) == 1 else data[split]  # one row of lists
    *sides, labels = _columns(rows, *names)
    return Task(name, "duplicates", {"test": raw_split(sides, np.array(labels, int))})


def _bitext(own: Any, data: Any, split: str, name: str) -> Task:
    first, second = _columns(data[split], "sentence1", "sentence2")
    if isinstance(data[split], Mapping) and "gold" in data[split]:
        raise InputError(f"{name} lists its pairs apart from its sentences. Run it with mteb.")
    return Task(name, "bitext", {"test": raw_split([first, second], np.zeros(len(first), int))})


def _search(own: Any, data: Any, split: str, name: str) -> Task:
    parts, candidates = data[split], data[split].get("top_ranked")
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
    return task if candidates is None else replace(task, kind="reranking")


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
    "AbsTaskPairClassification": _duplicates,
    "AbsTaskReranking": _search,
    "AbsTaskRetrieval": _search,
    "AbsTaskSTS": _similarity,
}
