"""Joins an encoder, a task and a probe."""
