"""ELMo: a character CNN under a bidirectional language model, from AllenNLP's files."""

from untrained.encoders.trained.elmo.encoder import ELMo

__all__ = ["ELMo"]
