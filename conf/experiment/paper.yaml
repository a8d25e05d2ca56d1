# What all of the paper's experiments have in common. Alone, it runs one encoder as they would.
shared:
  data: senteval
  protocol: paper
  seed: [10, 100, 1000, 10000, 100000]
  encoder.unknown_words: recase
  encoder.max_tokens: 96
  encoder.radius_before_sparsity: true
