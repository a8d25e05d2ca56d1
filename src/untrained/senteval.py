"""In place of SentEval: `from untrained import senteval`, then `senteval.engine.SE(...)`."""

from untrained.evaluation import engine
from untrained.evaluation.engine import SE

__all__ = ["SE", "engine"]
