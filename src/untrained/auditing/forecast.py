"""How long an audit will take, to within a factor of two or three."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from untrained.auditing.brief import Brief
from untrained.auditing.inquiry import Inquiry
from untrained.auditing.runs import ARCHITECTURE, FUSED, JOINED, Model
from untrained.auditing.sections.curves import training_rows
from untrained.evaluation.kinds import kind_of
from untrained.evaluation.kinds.base import Kind
from untrained.progress import say
from untrained.raw_text import length_of
from untrained.results.tuning import counted
from untrained.tasks.task import Task
from untrained.text import as_text

_SAMPLE, _SAMPLE_FOR_A_CLASS = 2000, 10  # training rows
_SAMPLES_IN_A_LARGE_TASK = 4

# In seconds, as measured on one core.
_BESIDE_THE_CELLS = 20
_TOKEN_AND_WEIGHT = 3e-11  # of a random encoder with width² weights
_CHARACTER = {True: 3e-6, False: 6e-7}  # of n-grams, and of what reads whole words
_VALUE, _VALUE_AND_CLASS, _LOGIT = 4e-8, 2.5e-9, 3.6e-6  # of a fit to dense features
_NGRAM, _NGRAM_AND_CLASS, _WEIGHT = 1e-7, 1.5e-8, 5e-7  # of a fit to n-grams
_CLUSTERINGS, _FEATURE_AND_CLUSTER = 1.5, 1.5e-4

_NGRAMS_FOR_A_CHARACTER, _MOST_IN_A_TEXT, _MOST_NGRAMS = 2.3, 3000, 20000
_NGRAMS_AS_WIDTH = 2000  # for k-means
_PENALTIES, _FINAL_FIT = 5, 1.5  # fits to each inner fold, and what the last fit counts for
_BINS = 10  # a score is five classes, and each of its rows two
_PAST_THE_SAMPLE, _STANDARDISED, _WITH_MORE_SEEDS = 5, 3, 4  # cells on word vectors, as a rule


def announce(brief: Brief, inquiries: Sequence[Inquiry]) -> None:
    seconds = float(_BESIDE_THE_CELLS)
    for one in inquiries:
        models = {model: None for own in one.blueprints.values() for model in own}
        families = ", ".join(dict.fromkeys(model.family for model in models))
        say(f"{one.subject.title} against {families}: {counted(len(models), 'setting')} in all.")
        seconds += sum(sum(_seconds_on(task, one)) for task in brief.tasks)
    tasks, minutes = ", ".join(task.name for task in brief.tasks), max(1, round(seconds / 60))
    say(f"On {tasks}, with protocol={brief.main.label}.")
    say(f"That takes roughly {minutes:,} min in one process, less what is stored or in known=.")


def sample_size(task: Task, brief: Brief, models: Iterable[Model]) -> int:
    """The training rows on which settings are tried first, or 0 where that would save no time."""
    families = [model.family for model in models if model.pools_word_vectors]
    has_many_settings = len(families) >= 2 * len(set(families)) > 2
    if not (
        has_many_settings and brief.main.converged and kind_of(task, brief.main).has_classifier
    ):
        return 0
    size = max(_SAMPLE, _SAMPLE_FOR_A_CLASS * len(task.classes))
    return size if training_rows(task, brief.main) >= _SAMPLES_IN_A_LARGE_TASK * size else 0


def _seconds_on(task: Task, inquiry: Inquiry) -> Iterator[float]:
    """Of each part of the work, from the cost that was measured for the encoder."""
    brief, models = inquiry.brief, inquiry.blueprints[task]
    cost, texts = inquiry.evidence.costs[inquiry.subject.model, task.name], set(task.sentences())
    kind, width = kind_of(task, brief.main), cost["width"]
    characters = sum(len(as_text(text)) for text in texts)
    scoring = Scoring(kind, characters / len(texts))
    views = len(brief.protocols) if kind.has_classifier else 1
    dense, sparse = scoring.seconds(width), scoring.seconds(ngrams=True)
    own = sparse if inquiry.subject.encoder.sparse else dense

    passes = len(inquiry.subject.trainings) + (len(brief.base.trainings) if brief.base else 0)
    passes += sum(model.family == ARCHITECTURE for model in models)
    yield passes * (len(texts) * cost["seconds_per_text"] + views * own)

    for model in models:
        is_ngrams = models[model].encoder.name == "ngrams"
        yield characters * _CHARACTER[is_ngrams] + views * sparse * is_ngrams
    pooled = [model for model in models if model.pools_word_vectors]
    seeded = {model.family for model in pooled if model.varies_by_run}
    yield len(seeded) * _TOKEN_AND_WEIGHT * sum(map(length_of, texts)) * width**2
    cells = len(pooled)
    if size := sample_size(task, brief, models):
        yield cells * scoring.seconds(width, rows=size)
        cells = _PAST_THE_SAMPLE
    yield dense * (
        cells + (views - 1) * min(cells, _STANDARDISED) + bool(seeded) * _WITH_MORE_SEEDS
    )

    if pooled and {JOINED, FUSED} & {*brief.lineups[task]}:
        with_bits = views + (kind.has_classifier and not brief.scope.quick)
        yield with_bits * (dense + sparse * kind.has_classifier + characters * _CHARACTER[True])


@dataclass(frozen=True)
class Scoring:
    """The time of one cell once it has its features. Comparing vectors takes next to none."""

    kind: Kind
    characters: float  # in a text

    def seconds(self, width: int = 0, ngrams: bool = False, rows: int = 0) -> float:
        task, protocol = self.kind.task, self.kind.protocol
        if clusters := self.kind.cluster_count:
            features = _NGRAMS_AS_WIDTH if ngrams else width
            return len(task.splits) * (_CLUSTERINGS + _FEATURE_AND_CLUSTER * features * clusters)
        if not self.kind.has_classifier:
            return 0.0
        has_dev = "dev" in task.splits and not rows
        rows = rows or training_rows(task, protocol)
        inner = _PENALTIES * (1 if has_dev or rows >= 6000 else 2 if rows >= 3000 else 3)
        folds = 1 if "test" in task.splits else protocol.kfold
        fits = folds * (inner + _FINAL_FIT)
        fitted_rows = folds * rows * (inner * (1 if has_dev else 2 / 3) + _FINAL_FIT)
        parts, classes = len(task.splits["train"].columns), len(task.classes) or _BINS
        if not ngrams:
            values = parts * width * (_VALUE + _VALUE_AND_CLASS * classes)
            return fitted_rows * (values + _LOGIT * classes)
        in_a_row = parts * min(_NGRAMS_FOR_A_CHARACTER * self.characters, _MOST_IN_A_TEXT)
        weights = min(parts * _MOST_NGRAMS, 2 * rows * parts) * classes
        a_row = in_a_row * (_NGRAM + _NGRAM_AND_CLASS * classes) + _LOGIT * classes
        return fitted_rows * a_row + fits * weights * _WEIGHT
