"""Labelled sentences: the task list, readers, downloads and the demo generator."""
