_target_: untrained.evaluation.senteval.original.OriginalSentEval
path: null # a checkout; by default the installed package
