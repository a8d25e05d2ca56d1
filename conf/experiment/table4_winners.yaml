# After `experiment=table1 seed=10`: all five seeds for the settings of Table 4 only.
defaults: [paper, _self_]
grids:
  - encoder: [borep, randlstm, esn]
    winners:
      - {of: table1, best_on: classification, dim: "${dim}"}
      - {of: table1, best_on: correlation, dim: "${dim}"}
