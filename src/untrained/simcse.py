"""In place of SimCSE's fork of SentEval: `from untrained.simcse import senteval`."""

from types import SimpleNamespace

from untrained.evaluation.senteval import fork

senteval = SimpleNamespace(SE=fork.SE, engine=fork)

__all__ = ["senteval"]
