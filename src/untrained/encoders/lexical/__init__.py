"""Encoders that count words, without labels."""
