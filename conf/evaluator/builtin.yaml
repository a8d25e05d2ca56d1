_target_: untrained.evaluation.evaluators.Builtin
