"""Trains InferSent on natural language inference data."""
