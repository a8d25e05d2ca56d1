# Six times as wide. The ESN keeps each task's winner; for its full grid: experiment=table1 dim=24576
defaults: [paper, _self_]
shared:
  dim: 24576
grids:
  - encoder: [boe, randlstm]
    pooling: [mean, max]
  - encoder: borep
    pooling: [mean, max]
    encoder.relu: [false, true]
  - encoder: esn
    winners: {of: table1}
