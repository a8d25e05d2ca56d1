_target_: untrained.evaluation.builtin.Builtin
