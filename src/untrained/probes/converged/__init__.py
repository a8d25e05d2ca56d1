"""Linear models trained to convergence, whose scores ignore the scale and origin of features."""

from untrained.probes.converged.estimator import ConvergedClassifier

__all__ = ["ConvergedClassifier"]
