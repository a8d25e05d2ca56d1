"""A paragraph for a paper on what an audit ran, and the references that it needs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from untrained.auditing import citations
from untrained.auditing.citations import MTEB, PAPER, SENTEVAL
from untrained.auditing.intervals import DRAWS, ENOUGH_SEEDS
from untrained.auditing.runs import CHANCE, ENCODER, MAJORITY
from untrained.auditing.tables import Tables
from untrained.auditing.wording import listed
from untrained.reporting.markup import latex_text
from untrained.results.summary import SYNTHETIC
from untrained.results.tuning import counted
from untrained.tasks.catalogue import ENTRIES

_CITATION = re.compile(r" \[@([\w,]+)\]")
_NEED_NO_CLASSIFIER = (
    *("retrieval", "reranking", "clustering"),
    *("similarity", "duplicate detection", "bitext"),
)
_LIBRARIES = ("untrained", "torch", "transformers", "sentence-transformers", "scikit-learn")


class Methods:
    def __init__(self, audit: Tables) -> None:
        parts = _models, _tasks, _classifier, _baselines, _intervals, _software
        self._text = " ".join(sentence for part in parts for sentence in part(audit))

    def _pieces(self) -> Iterator[tuple[str, list[str]]]:
        """Text, and what is cited after it."""
        pieces = [*_CITATION.split(self._text), ""]
        for text, keys in zip(pieces[::2], pieces[1::2], strict=True):
            yield text, [key for key in keys.split(",") if key in citations.entries()]

    def as_text(self) -> str:
        return "".join(
            f"{text} ({'; '.join(map(citations.in_words, keys))})" if keys else text
            for text, keys in self._pieces()
        )

    def as_latex(self) -> str:
        return "".join(
            " " * text.startswith(" ")
            + latex_text(text)
            + rf"~\citep{{{','.join(keys)}}}" * bool(keys)
            for text, keys in self._pieces()
        )

    def bibtex(self) -> str:
        return citations.bibtex(key for _, keys in self._pieces() for key in keys)


def _cited(text: str, keys: Sequence[str]) -> str:
    return f"{text} [@{','.join(keys)}]" if keys else text


def _model(title: str, own: dict[str, Any]) -> str:
    settings = own.get("settings") or {}
    facts = [] if title.endswith(settings.get("model", "")) else [settings["model"]]
    facts += [f"revision {settings['revision']:.8}"] if settings.get("revision") else []
    facts = [f"the mean of {len(own['runs'])} training runs"] if own["runs"] else facts
    return f"{title} ({', '.join(facts)})" if facts else title


def _models(audit: Tables) -> Iterator[str]:
    about = audit.about
    if about["synthetic"]:
        yield SYNTHETIC
    models = listed([_model(title, own) for title, own in about["encoders"].items()])
    yield f"We compare {models} with {_cited('encoders that had no training', [PAPER])}."
    if base := about["base"]:
        yield f"We also give the gain over the base model, {_model(base['name'], base)}."


def _tasks(audit: Tables) -> Iterator[str]:
    tasks, kinds = audit.gains.drop_duplicates("task"), []
    for (kind, metric), own in tasks.groupby(["kind", "metric"], sort=False):
        by_keys: dict[Any, list[str]] = {}
        for task in own["task"]:
            by_keys.setdefault((*citations.keys_of_task(task),), []).append(task)
        names = ", ".join(_cited(", ".join(own), keys) for keys, own in by_keys.items())
        kinds.append(f"{kind}, by {_metric(str(metric))}: {names}")
    yield f"The {'tasks are' if len(tasks) > 1 else 'task is'} {'; '.join(kinds)}."


def _metric(name: str) -> str:
    words = {"pearson": "Pearson's r", "spearman": "Spearman's rank correlation"}
    words |= {"ndcg": "nDCG", "map": "MAP", "mrr": "MRR", "ap": "average precision", "f1": "F1"}
    spelt = " ".join(words.get(part, part) for part in re.split("_|(?=@)", name))
    return re.sub(" at | @", "@", spelt).replace("v measure", "V-measure")


def _classifier(audit: Tables) -> Iterator[str]:
    protocol, tasks = audit.about["protocol"], audit.gains.drop_duplicates("task")
    is_plain = tasks["kind"].isin(_NEED_NO_CLASSIFIER)
    classifiers = {
        "converged": _cited("a logistic regression", ["pedregosa2011scikit"])
        + " that is trained to convergence, with its L2 penalty chosen on held-out rows",
        "senteval": _cited("SentEval's classifier", [SENTEVAL]),
        "mteb": _cited("MTEB's classifier", [MTEB]),
    }
    if not is_plain.all():
        name = protocol.get("classifier", "senteval")
        yield (
            f"Encoders are frozen, and all get the same rows and {classifiers[name]}. The protocol "
            f"is called {protocol['name']}, and any cross-validation has {protocol['kfold']} folds."
        )
        if audit.gains["standardised"].nunique() > 1:
            yield "The comparison is repeated with standardised features."
    if is_plain.any():
        names = tasks.loc[is_plain, "task"].str.removeprefix("demo/")
        ways = sorted(
            {("SentEval", SENTEVAL) if one in ENTRIES else ("MTEB", MTEB) for one in names}
        )
        kinds = listed([*tasks.loc[is_plain, "kind"].unique()])
        like = listed([_cited(name, [key]) for name, key in ways])
        yield f"No classifier is trained for {kinds}, as in {like}."


def _baselines(audit: Tables) -> Iterator[str]:
    scores = audit.main(audit.scores)
    others = scores[~scores["model"].isin([ENCODER, MAJORITY.title, CHANCE.title])]
    titles = others["model"].unique()
    names = [
        _cited(*described)
        for pattern, described in citations.BASELINES.items()
        if any(re.search(pattern, title) for title in titles)
    ]
    yield f"The baselines, in {counted(len(titles), 'setting')}, are guessing, {listed(names)}."
    if audit.about["baseline_vectors"]:
        yield f"Their word vectors come from {_sources_of_vectors(audit)}."
    if any(re.match("BOREP|RandLSTM|ESN", title) for title in titles):
        yield "Random encoders are as wide as the model they are compared with, if it is dense."
    if sampled := audit.about.get("sampled"):
        yield f"On {listed(sampled)}, settings are first tried on a sample of the training rows."
    has_dev = scores.loc[scores["model"] == ENCODER, "dev"].notna()
    if has_dev.any():
        yield "On each task, the baseline to beat is chosen on dev scores."
    if not has_dev.all():
        where = "Where there are none" if has_dev.any() else "With no dev scores"
        yield f"{where}, an encoder is called better only if it beats every baseline on test."
    if seeds := [*map(str, audit.averaged_seeds)]:
        yield (
            f"Scores that depend on a seed are compared as means over the seeds {listed(seeds)}; "
            "only the leading baselines get more than the first."
        )
    if not audit.variants.empty and audit.variants.groupby("encoder")["bytes"].nunique().max() > 1:
        yield (
            "Vectors are also truncated to their first features, and quantised to 8 bits over "
            "each feature's range or to signs, with no rescoring."
        )
    if not audit.variants.empty and audit.variants["fused"].any():
        fusion = _cited("reciprocal rank fusion", ["cormack2009reciprocal"])
        yield f"Models are also combined with {_cited(*citations.BM25)} by {fusion}."
    if audit.gains["bits"].notna().any():
        probing = _cited("conditional probing", ["hewitt2021conditional"])
        has_runs = any(own["runs"] for own in audit.about["encoders"].values())
        yield f"Bits added are measured by {probing}{', on the first training run' * has_runs}."


def _sources_of_vectors(audit: Tables) -> str:
    labels, encoders = audit.about["baseline_vectors"], audit.about["encoders"].values()
    models = {(own["settings"] or {}).get("model") for own in encoders}
    if {label.rpartition(" ")[0] for label in labels} != models:
        return listed([*dict.fromkeys(map(_vectors, labels))])
    which = ", that of its first training run" if any(own["runs"] for own in encoders) else ""
    return f"{'each' if len(encoders) > 1 else 'the'} encoder's own embedding table{which}"


def _vectors(label: str) -> str:
    name, _, rest = label.partition(" ")
    if name in citations.VECTORS:
        return _cited(*citations.VECTORS[name])
    others = {"file": "a file", "random": "a random table", "demo": "generated data"}
    is_table = re.fullmatch(r"[0-9a-f]{8}", rest)
    return others.get(name, f"the embedding table of {name}" if is_table else label)


def _intervals(audit: Tables) -> Iterator[str]:
    about, holm = audit.about, _cited("Holm's method", ["holm1979simple"])
    runs = [len(own["runs"]) for own in [*about["encoders"].values(), about["base"]] if own]
    spreads = ["seeds"] * bool(audit.averaged_seeds) + ["training runs"] * any(runs)
    yield (
        f"Intervals are 95%, from Student's t with the variance of a paired "
        f"{_cited('bootstrap', ['efron1979bootstrap'])} of the test rows ({DRAWS:,} draws)"
        + (f" and that between {listed(spreads)}." if spreads else ".")
    )
    if any(1 < count < ENOUGH_SEEDS for count in [*runs, len(audit.averaged_seeds)]):
        yield (
            f"For a mean of fewer than {ENOUGH_SEEDS} scores, each variance gets its own quantile "
            "of t (Banerjee's rule)."
        )
    if len(about["data"]) > 1:
        yield f"Verdicts on single tasks are corrected by {holm}."
    if len(audit.pairs) > 1:
        yield f"All tests between models are corrected together by {holm}."
    if not audit.ranking.empty:
        yield "A model's interval of ranks holds those that these paired tests leave open."
    if audit.average["low_over_tasks"].notna().any():
        yield "Intervals over tasks add the jackknife's variance between data sets."


def _software(audit: Tables) -> Iterator[str]:
    about = audit.about
    known = {name: [version] for name, version in about["provenance"].items()}
    known |= about.get("versions", {})
    used = [f"{name} {listed(known[name], 'or')}" for name in _LIBRARIES if name in known]
    yield f"We used {listed(used)}."
