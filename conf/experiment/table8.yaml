# Random word vectors, drawn like the encoder's weights and with the deviations of the paper's code.
defaults: [paper, _self_]
shared:
  init: [heuristic, uniform, normal, orthogonal, he, xavier]
  pooling: [mean, max]
  vectors: random
  vectors.init: ${init}
  vectors.heuristic: normal
  vectors.normal_std: 0.1
grids:
  - encoder: boe
    vectors.dim: [300, "${dim}"]
  - encoder: borep
    encoder.normal_std: 0.1
  - encoder: randlstm
