"""In place of SentEval: `from untrained import senteval`, then `senteval.engine.SE(...)`."""

from untrained.evaluation.senteval import engine
from untrained.evaluation.senteval.engine import SE

__all__ = ["SE", "engine"]
