"""Sentences -> features: a module for each encoder, and what they share."""
