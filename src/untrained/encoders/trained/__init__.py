"""Trained models, which can also be given random weights."""
