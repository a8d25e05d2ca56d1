"""A module for each kind of task, named as the kind is. Its `build` makes a task of a `Draft`."""
