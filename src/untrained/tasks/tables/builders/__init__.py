"""A module for each kind of task, named as the kind is.

Its `build` makes a task of a `Draft`. If it has a `prepare`, that gets the tables and the options
first, before rows with a blank field are refused.
"""
