# The scores in docs/encoders.md: untrained run --config-dir examples/conf experiment=encoders
shared:
  data: senteval
  tasks: [SICK-R, SICK-E, TREC]
  vectors: hub
  dim: 512
grids:
  - encoder: [boe, tfidf, sif, ngrams, borep, dan, randlstm, esn, randtransformer]
  - encoder: randlstm
    pooling: last
  - encoder: infersent
    encoder.weights: random
  - encoder: hub
    encoder.weights: [trained, random]
  - encoder: elmo # a small one, with 512 features
    encoder.weights: random
    encoder.options:
      char_cnn:
        embedding: { dim: 16 }
        filters: [[1, 32], [2, 32], [3, 64], [4, 128]]
        activation: relu
        n_highway: 1
        max_characters_per_token: 50
      lstm:
        n_layers: 2
        dim: 256
        projection_dim: 256
        cell_clip: 3
        proj_clip: 3
        use_skip_connections: true
