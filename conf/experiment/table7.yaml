# Six initialisations. The deviation of "normal" is that of the paper's code.
defaults: [paper, _self_]
shared:
  init: [heuristic, uniform, normal, orthogonal, he, xavier]
  pooling: [mean, max]
grids:
  - encoder: borep
    encoder.normal_std: 0.1
  - encoder: randlstm
