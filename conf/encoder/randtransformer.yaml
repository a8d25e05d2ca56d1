_target_: untrained.RandTransformer
layers: 1
heads: 8
positions: true
normal_std: 1.0 # for init=normal
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: 512 # attention's cost grows with the square of the length
