# After `experiment=table1 seed=10`: all five seeds for each task's best 16 settings.
defaults: [paper, _self_]
grids:
  - encoder: [boe, borep, randlstm, esn]
    winners: {of: table1, keep: 16, dim: "${dim}"}
