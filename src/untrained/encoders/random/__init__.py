"""Encoders with random weights, or none."""
