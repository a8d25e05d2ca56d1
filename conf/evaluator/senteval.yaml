_target_: untrained.evaluation.evaluators.OriginalSentEval
path: null # a checkout; by default the installed package
