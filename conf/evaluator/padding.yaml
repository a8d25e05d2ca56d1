_target_: untrained.evaluation.evaluators.PaddingShares
