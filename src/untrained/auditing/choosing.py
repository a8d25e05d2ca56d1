"""Which baselines are worth more work, by their scores so far."""

from untrained.auditing.runs import ARCHITECTURE, Model, Models, best, selection_score

_CONTENDERS = 2  # at most so many baselines with word vectors get every seed,
_MARGIN = 1.0  # if the first seed puts them within so many points of the best


def contenders(models: Models) -> list[Model]:
    """The best baseline, the best lexical one, and the best few of the others."""
    scores = {model: selection_score(runs) for model, runs in models.items()}
    ranked = sorted(models, key=lambda model: -scores[model])
    lexical = [model for model in ranked if model.lexical][:1]
    others = [model for model in ranked if model.matched or not model.lexical][:_CONTENDERS]
    near = [model for model in others if scores[model] >= scores[others[0]] - _MARGIN]
    return [ranked[0], *lexical, *near]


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
