"""Which tasks of the `mteb` package get its main score here, as their metadata alone show."""

import re
from collections.abc import Iterator
from typing import Any

from untrained.errors import InputError

PREFIX = "mteb:"
SEED = 42  # the package's default, which the kinds use too
MOST_PARTS = 1_000  # a task's subsets times its splits
MOST_TEXTS = 10_000_000  # in one part, as are these two
MOST_CHARACTERS = 8_000_000_000
MOST_CANDIDATES = 25_000_000

# For each base class, the main scores that are computed here, under our names.
_METRICS: dict[str, dict[str, str]] = {
    "AbsTaskBitextMining": {"f1": "f1"},
    "AbsTaskClassification": {"accuracy": "accuracy", "f1": "macro_f1"},
    "AbsTaskClustering": {"v_measure": "v_measure"},
    "AbsTaskClusteringLegacy": {"v_measure": "v_measure"},
    "AbsTaskMultilabelClassification": {"accuracy": "accuracy", "f1": "macro_f1"},
    "AbsTaskPairClassification": {
        "cosine_ap": "ap",
        "max_ap": "max_ap",
        "max_accuracy": "max_accuracy",
    },
    "AbsTaskRetrieval": {"accuracy": "recall_at_1"},
    "AbsTaskSTS": {"cosine_spearman": "spearman", "cosine_pearson": "pearson"},
}
_AT_A_RANK = re.compile(r"(ndcg|map|recall|precision|mrr|hit_rate)_at_\d+")

# What a task may set differently from its base class. Anything else may change its score.
_OF_NO_EFFECT = {"metadata", "superseded_by", "abstask_prompt", "min_score", "max_score"}
_OF_NO_EFFECT |= {"k_values", "task_specific_scores"}  # they add scores beside the main one
_LOADING = {"load_data", "dataset_transform", "fast_loading", "dataset", "data_loaded"}
_LOADING |= {"_eval_splits", "_previous_results_model_meta", "_abc_impl"}
_FOLLOWED = {
    *("column_names", "input_column_name", "label_column_name", "parallel_subsets"),
    *("input1_column_name", "input2_column_name", "input1_prompt_type", "input2_prompt_type"),
    *("train_split", "n_experiments", "samples_per_label", "is_cross_validation", "n_splits"),
    *("max_document_to_embed", "max_fraction_of_documents_to_embed", "max_depth"),
    *("max_documents_per_cluster", "n_clusters", "k_mean_batch_size", "ignore_identical_ids"),
    "max_eval_samples",
}


class NotTaken(InputError):
    """A task that cannot get the package's main score here. A benchmark goes on without it."""

    def __init__(self, own: Any, reason: str) -> None:
        super().__init__(f"{PREFIX}{own.metadata.name} {reason}")


def base_of(own: Any) -> type:
    """The nearest class that decides a protocol: a regression is a subclass of another."""
    return next(base for base in type(own).__mro__ if base.__module__.startswith("mteb.abstasks"))


def main_metric(own: Any) -> str:
    score, base = own.metadata.main_score, base_of(own).__name__
    if base == "AbsTaskRetrieval" and _AT_A_RANK.fullmatch(score):
        return score
    if score not in _METRICS[base]:
        raise NotTaken(own, f"is scored by {score}, which is not computed here. Run it with mteb.")
    return _METRICS[base][score]


def check_taken(own: Any) -> None:
    about = own.metadata
    if list(about.modalities) != ["text"] or base_of(own).__name__ not in _METRICS:
        raise NotTaken(
            own,
            f"is of the type {about.type}, on {' and '.join(about.modalities)}, and is of no kind "
            "that is scored here. Run it with mteb.",
        )
    if about.type.startswith("Instruction"):
        raise NotTaken(own, "has a protocol of its own. Run it with mteb.")
    main_metric(own)
    if unfollowed := [*_unfollowed(own), *(["seed"] if own.seed != SEED else [])]:
        raise NotTaken(own, f"has its own {', '.join(unfollowed)}. Run it with mteb.")
    if base_of(own).__name__ == "AbsTaskMultilabelClassification" and (
        own.is_cross_validation or own.train_split in own.eval_splits
    ):
        raise NotTaken(own, "is tested on its training rows. Run it with mteb.")
    _check_size(own)


def _unfollowed(own: Any) -> list[str]:
    base = base_of(own)
    subclasses = type(own).__mro__[: type(own).__mro__.index(base)]
    written = {name: value for one in (*subclasses[::-1], own) for name, value in vars(one).items()}
    return [
        name
        for name in sorted(written.keys() - _OF_NO_EFFECT - _LOADING - _FOLLOWED)
        if not name.startswith("__") and written[name] is not getattr(base, name, written[name])
    ]


def _check_size(own: Any) -> None:
    if (parts := len(own.hf_subsets) * len(own.eval_splits)) > MOST_PARTS:
        raise NotTaken(
            own,
            f"has {parts:,} subsets, over the limit of {MOST_PARTS:,}. Name some, as in "
            f"{PREFIX}{own.metadata.name}/{own.hf_subsets[0]}.",
        )
    for sizes in _statistics(own):
        for what, size, most in (
            ("texts", sizes.get("num_samples"), MOST_TEXTS),
            ("characters", sizes.get("number_of_characters"), MOST_CHARACTERS),
            ("candidates", _candidates(sizes), MOST_CANDIDATES),
        ):
            if (size or 0) > most:
                remedy = " Name a smaller subset." if len(own.hf_subsets) > 1 else ""
                raise NotTaken(own, f"has {size:,} {what}, over the limit of {most:,}.{remedy}")


def has_candidates(own: Any) -> bool:
    """Whether its queries should come with `top_ranked`. Its type does not always say."""
    known = [_candidates(sizes) for sizes in _statistics(own)]
    return all(known) if known else own.metadata.type == "Reranking"


def _candidates(sizes: dict[str, Any]) -> int:
    return (sizes.get("top_ranked_statistics") or {}).get("num_top_ranked", 0)


def _statistics(own: Any) -> Iterator[dict[str, Any]]:
    """What the package has recorded of each chosen subset and split."""
    recorded = own.metadata.descriptive_stats or {}
    for whole in filter(None, map(recorded.get, own.eval_splits)):
        subsets = whole.get("hf_subset_descriptive_stats")
        yield from filter(None, map(subsets.get, own.hf_subsets)) if subsets else [whole]
