# Every setting that the paper tunes, at 4,096 features: 264 settings, five seeds, ten tasks.
defaults: [paper, _self_]
shared:
  pooling: [mean, max]
grids:
  - encoder: [boe, randlstm]
  - encoder: borep
    encoder.relu: [false, true]
  - encoder: esn
    encoder.activation: [none, relu]
    encoder.spectral_radius: [0.4, 0.6, 0.8, 1.0]
    encoder.input_scale: [0.01, 0.05, 0.1, 0.2]
    encoder.sparsity: [0.0, 0.25, 0.5, 0.75]
