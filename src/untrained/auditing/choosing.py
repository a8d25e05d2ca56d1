"""Which baselines are worth more work, by their scores so far."""

from collections.abc import Iterator

from untrained.auditing.runs import ARCHITECTURE, Model, Models, best, selection_score

# In points. With the converged classifier, a seed moves a dev score by about a third of a point,
# and standardising raises one by less than a point.
_FOR_SEEDS = 0.5
_FOR_ALL_ROWS = 1.0
_FOR_STANDARDISING = 2.0
_WORTH_A_SEEDED_PART = 1.0
_MOST_STANDARDISED = 3


def past_the_sample(sampled: Models) -> list[Model]:
    """Each family's best setting on a sample of the training rows, and any that is near the top."""
    return [*best_of_each_family(sampled), *_leaders(sampled, _FOR_ALL_ROWS)]


def part_to_combine(models: Models) -> Model | None:
    """The best baseline of word vectors. One that would need seeds must be clearly the best."""
    own = {model: runs for model, runs in models.items() if model.pools_word_vectors}
    leaders = _leaders(own, _WORTH_A_SEEDED_PART)
    return min(leaders, key=lambda model: model.varies_by_run, default=None)


def worth_standardising(models: Models) -> Iterator[Model]:
    """Those that could then be the best of their sort."""
    for sort in _sorts(models):
        yield from _leaders(sort, _FOR_STANDARDISING)[:_MOST_STANDARDISED]


def contenders(models: Models) -> Iterator[Model]:
    """The best of all and of each sort, and one close behind a leader whose seed may be lucky.

    A seed of the architecture costs as much as the encoder does, so it has to lead.
    """
    for sort in filter(None, [models, *_sorts(models)]):
        leader, *near = _leaders(sort, _FOR_SEEDS)
        yield leader
        if sort[leader][0].needs_seeds:
            yield from (model for model in near[:1] if model.family != ARCHITECTURE)


def best_of_each_family(models: Models, preferred: Models | None = None) -> list[Model]:
    """Not the architecture's, which costs as much as the encoder does."""
    families: dict[str, Models] = {}
    for model, runs in models.items():
        families.setdefault(model.family, {})[model] = runs
    return [
        best({model: runs for model, runs in own.items() if model in (preferred or ())} or own)
        for family, own in families.items()
        if family not in ("", ARCHITECTURE)
    ]


def _sorts(models: Models) -> list[Models]:
    """The lexical ones, those with no lexical part, and the matched ones among these."""
    return [
        {model: runs for model, runs in models.items() if model.lexical},
        {model: runs for model, runs in models.items() if not (model.lexical or model.parts)},
        {model: runs for model, runs in models.items() if model.matched},
    ]


def _leaders(models: Models, margin: float) -> list[Model]:
    """Those within `margin` of the best, the best first."""
    scores = {model: selection_score(runs) for model, runs in models.items()}
    ranked = sorted(models, key=lambda model: -scores[model])
    return [model for model in ranked if scores[model] >= scores[ranked[0]] - margin]
