# No encoder: the share of sentences that SentEval's batches pad, and how many are of class 1.
shared:
  data: senteval
  evaluator: padding
  tasks: [MR, CR, MPQA, SUBJ, SST2]
