# The probing tasks, with each encoder's best setting over Table 1's classification tasks.
defaults: [paper, _self_]
shared:
  tasks: probing
grids:
  - encoder: [boe, borep, randlstm, esn]
    winners: {of: table1, best_on: classification}
