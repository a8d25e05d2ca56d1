# demo for generated tasks, glove for all others
_target_: null
