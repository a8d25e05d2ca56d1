_target_: my_models.Squares
scale: 1.0
unknown_words: zeros
max_tokens: null
