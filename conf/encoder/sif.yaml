_target_: untrained.SIF
smoothing: 0.001
components: 1 # how many common directions are removed
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: null
