# A small sweep on generated tasks. It needs no network.
shared:
  data: demo
  dim: [64, 256]
  init: [heuristic, orthogonal]
  seed: [10, 100, 1000]
grids:
  - encoder: [boe, borep, randlstm, esn]
