"""Tasks and models of the `mteb` package that are defined here, so that nothing is downloaded."""

import mteb
import numpy as np
from datasets import Dataset, DatasetDict
from mteb import abstasks
from mteb.models import ModelMeta
from mteb.models.abs_encoder import AbsEncoder
from mteb.models.model_meta import ScoringFunction

from untrained.text import as_text

ABOUT = {
    "description": "Defined for a test.",
    "dataset": {"path": "none", "revision": "none"},
    "eval_splits": ["test"],
    "eval_langs": ["eng-Latn"],
}
WHOLE = {"max_fraction_of_documents_to_embed": None}


def local(base, kind, score, data, about=(), **attributes):
    metadata = mteb.TaskMetadata(name="Local", type=kind, main_score=score, **ABOUT | dict(about))
    task = type("Local", (base,), {"metadata": metadata, **attributes})()
    task.dataset, task.data_loaded = data, True
    return task


def tables(**splits):
    return DatasetDict({name: Dataset.from_dict(columns) for name, columns in splits.items()})


def columns_of(split, *names):
    values = [*([*map(as_text, column)] for column in split.columns), split.targets.tolist()]
    return dict(zip(names, values, strict=False))


def search_data(task):
    def rows(split):
        texts = columns_of(task.splits[split], "text")["text"]
        return Dataset.from_dict({"id": [f"{n:09}" for n in range(len(texts))], "text": texts})

    judged = {}
    for query, document, relevance in task.splits["test"].judgements.tolist():
        judged.setdefault(f"{query:09}", {})[f"{document:09}"] = relevance
    candidates = {q: list(own) for q, own in judged.items()} if task.kind == "reranking" else None
    parts = {"corpus": rows("documents"), "queries": rows("test")}
    return {"default": {"test": {**parts, "relevant_docs": judged, "top_ranked": candidates}}}


def as_mteb(task, **attributes):
    """The same rows as one of our tasks."""
    if "documents" in task.splits:
        score = {"retrieval": "ndcg_at_10", "reranking": "map_at_1000"}[task.kind]
        data = search_data(task)
        return local(abstasks.AbsTaskRetrieval, task.kind.title(), score, data, **attributes)
    pair = "sentence1", "sentence2"
    name, score, columns, usual = {
        "classes": ("Classification", "accuracy", ("text", "label"), {}),
        "clustering": ("Clustering", "v_measure", ("sentences", "labels"), WHOLE),
        "similarity": ("STS", "cosine_spearman", (*pair, "score"), {}),
        "duplicates": ("PairClassification", "cosine_ap", (*pair, "labels"), {}),
        "bitext": ("BitextMining", "f1", pair, {}),
    }[task.kind]
    data = tables(**{part: columns_of(split, *columns) for part, split in task.splits.items()})
    return local(getattr(abstasks, f"AbsTask{name}"), name, score, data, **usual | attributes)


class Peer(AbsEncoder):
    """Any object with `encode(list of str)` as a model of the package."""

    def __init__(self, model):
        self.model = model
        self.mteb_model_meta = ModelMeta.create_empty(
            {"similarity_fn_name": ScoringFunction.COSINE}
        )

    def encode(self, inputs, **_):
        return np.asarray(self.model.encode([text for batch in inputs for text in batch["text"]]))


def peer_scores(model, task):
    """Each subset's scores, from 0 to 1."""
    options = {"batch_size": 1024, "show_progress_bar": False}
    return task.evaluate(Peer(model), "test", encode_kwargs=options)
