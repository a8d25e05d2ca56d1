"""Atomic files, text, downloads and hub models: each in one place."""
