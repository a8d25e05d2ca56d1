_target_: untrained.ESN
spectral_radius: 0.7
sparsity: 0.5
radius_before_sparsity: false
input_scale: 0.1
activation: none # or relu, tanh
leak_rate: 1.0
concat_input: false
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: null
