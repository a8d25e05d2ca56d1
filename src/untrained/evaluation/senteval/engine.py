"""SentEval's `SE`, computed by our probes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.stats import pearsonr, spearmanr

from untrained.devices import find_device, float32_products
from untrained.encoders.adapters.foreign import as_features
from untrained.errors import InputError, warn
from untrained.evaluation.encoding import check_finite, features_of
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.similarity import cosines
from untrained.evaluation.memory import Workspace
from untrained.evaluation.rows import SENTEVAL_BATCH_SIZE, Rows
from untrained.probes.features import Features
from untrained.probes.protocol import SENTEVAL_SEED, Protocol
from untrained.progress import progress
from untrained.settings import checked_seed, setting_names
from untrained.tasks.catalogue import ENTRIES, CatalogueEntry, find_entry

# What SimCSE's fork calls the two regressions.
FINETUNED = ["SICKRelatedness-finetune", "STSBenchmark-finetune"]


class Params(dict[str, Any]):
    """A dict with attribute access, where a missing name reads as None."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # copy and pickle look for their hooks this way
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]


class SE:
    """Takes SentEval's parameters, calls `prepare` and `batcher` as it does, and returns its keys.

    One parameter is new: `probe_device` (cpu, auto, cuda, cuda:N) says where classifiers train.
    """

    def __init__(
        self,
        params: Mapping[str, Any],
        batcher: Callable[[Params, list[list[str]]], Any],
        prepare: Callable[[Params, list[list[str]]], Any] | None = None,
    ) -> None:
        defaults = {
            "usepytorch": True,
            "seed": SENTEVAL_SEED,
            "batch_size": SENTEVAL_BATCH_SIZE,
            "nhid": 0,
            "kfold": 5,
        }
        self.params = Params(defaults | dict(params))
        self.params.classifier = self.params.classifier or {"nhid": 0}
        self.batcher, self.prepare = batcher, prepare
        self.list_tasks = [entry.senteval_name for entry in ENTRIES.values()]

    def eval(self, name: str | list[str]) -> dict[str, Any]:
        if isinstance(name, str):
            self.results = self._evaluate(name)
        else:
            for each in name:
                self._entry(each)  # a mistyped name should not wait for the tasks before it
            self.results = {each: self._evaluate(each) for each in name}
        return self.results

    def _entry(self, name: str) -> CatalogueEntry:
        if name == "ImageCaptionRetrieval":
            raise InputError("ImageCaptionRetrieval (COCO) needs the original SentEval.")
        entry = find_entry(name.removesuffix("-finetune") if name in FINETUNED else name)
        if entry.name not in ENTRIES:
            raise InputError(f"{entry.name} is not in SentEval. Use untrained.evaluate for it.")
        return entry

    def _evaluate(self, name: str) -> dict[str, Any]:
        if not self.params.task_path:
            raise InputError("params['task_path'] must name SentEval's data folder.")
        protocol, seed = self._protocol(), checked_seed(self.params.seed)
        rows = Rows(self._entry(name).read(Path(self.params.task_path).expanduser()))
        kind = kind_of(rows.task, protocol)
        self.params.current_task = name
        if self.prepare:
            is_sorted = rows.task.rules.inference or not kind.has_classifier
            self.prepare(self.params, _samples(rows, is_sorted))
        features = self._encode(rows)
        if not kind.has_classifier:
            return self._similarities(rows, features)
        check_finite(features, rows)
        kind.check()
        with float32_products():
            scores = kind.score(rows, features, seed)
        for message in scores.warnings:
            warn(f"{name}: {message}.")
        (tested,) = rows.task.tested
        sizes = {"ndev": len(rows.of.get("dev", rows.of["train"])), "ntest": len(rows.of[tested])}
        test = {metric: value for metric, (_, value) in scores.metrics.items()}
        dev = scores.main[0] or 0.0
        if "accuracy" in test:
            return {"devacc": dev, "acc": test.pop("accuracy"), **test, **sizes}
        return {
            "devpearson": dev / 100,
            "pearson": test["pearson"] / 100,
            "spearman": test["spearman"] / 100,
            "mse": test["mse"],
            "yhat": np.asarray(scores.predictions)[rows.orders[tested]],
            **sizes,
        }

    def _protocol(self) -> Protocol:
        known = [name for name in setting_names(Protocol) if name != "classifier"]
        given = self.params.classifier
        if unused := [name for name in given if name not in known]:
            warn(f"The classifier has no setting {', '.join(unused)}; SentEval ignores it too.")
        settings = {name: given[name] for name in known if name in given}
        return Protocol(**settings | {name: self.params[name] for name in ("kfold", "usepytorch")})

    def _encode(self, rows: Rows) -> Features:
        workspace = Workspace(find_device(self.params.probe_device or "cpu"), 0, None)
        vectors = None
        with progress(f"Encoding {rows.task.name}", len(rows.sentences)) as advance:
            for batch in rows.batches(self.params.batch_size):
                output = self.batcher(self.params, [list(tokens) for tokens in batch.sentences])
                width = None if vectors is None else vectors.shape[1]
                encoded = as_features(output, len(batch.places), width, "The batcher")
                if vectors is None:
                    vectors = workspace.allocate(len(rows.sentences), encoded.shape[1])
                vectors[batch.places] = encoded.to(vectors.device)
                advance(len(batch.places))
        assert vectors is not None  # the readers refuse a task without rows
        return features_of(rows, vectors, np.arange(len(vectors)))

    def _similarities(self, rows: Rows, features: Features) -> dict[str, Any]:
        if self.params.similarity:
            pairs = zip(*np.split(features.vectors.cpu().numpy(), 2), strict=True)
            similarities = np.array([self.params.similarity(u, v) for u, v in pairs])
        else:
            torch.nan_to_num_(features.vectors)
            similarities = cosines(features)
        results: dict[str, Any] = {
            subset: {
                "pearson": pearsonr(similarities[own], rows.targets[own]),
                "spearman": spearmanr(similarities[own], rows.targets[own]),
                "nsamples": len(own),
            }
            for subset, own in rows.of.items()
        }
        sizes = [len(own) for own in rows.of.values()]
        averages = {}
        for measure, correlation in {"pearson": pearsonr, "spearman": spearmanr}.items():
            each = [subset[measure][0] for subset in results.values()]
            averages[measure] = {
                "all": correlation(similarities, rows.targets)[0],  # as in SimCSE's fork
                "mean": np.mean(each),
                "wmean": np.average(each, weights=sizes),
            }
        return {**results, "all": averages}


def _samples(rows: Rows, is_sorted: bool) -> list[list[str]]:
    """All sentences, for `prepare`. SentEval has sorted them by then only for SNLI and STS12-16."""
    if is_sorted:
        return [
            list(rows.sentences[row + column * len(rows)])
            for own in rows.of.values()
            for column in range(rows.columns)
            for row in own.tolist()
        ]
    return [list(sentence) for sentence in rows.task.sentences()]
