_target_: untrained.TFIDF
unknown_words: zeros # or recase: first try the capitalised and the lower-case form
max_tokens: null
