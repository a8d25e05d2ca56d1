_target_: untrained.RandLSTM
normal_std: 1.0 # for init=normal
pool_padding: null # for Table 5 only: sorted, length or shuffled
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: null
