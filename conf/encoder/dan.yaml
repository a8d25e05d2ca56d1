_target_: untrained.DAN
layers: 2
activation: tanh # or relu
normal_std: 1.0 # for init=normal
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: null
