# Max pooling over padding. Batches sorted by length alone show that the gain is the label leaking.
defaults: [paper, _self_]
shared:
  tasks: [MR, CR, MPQA, SUBJ, SST2]
grids:
  - encoder: randlstm
    pooling: max
    encoder.pool_padding: [sorted, shuffled, length]
