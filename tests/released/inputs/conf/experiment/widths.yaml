shared:
  seed: [10, 100]
  tasks: [CR, TREC]
grids:
  - encoder: [boe, borep]
    dim: [64, 128]
  - encoder: esn
    dim: 128
    encoder.sparsity: [0, 0.5]
