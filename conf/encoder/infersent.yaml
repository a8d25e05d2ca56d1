_target_: untrained.InferSent
version: null # 1 (GloVe), 2 (fastText) or 3 (untrained train); by default 1, or 3 with a checkpoint
checkpoint: null # by default the published one is downloaded
weights: trained # or random, which alone follows the top-level dim
pool_padding: auto # sorted for version 1; null masks padding; also length, shuffled
unknown_words: zeros # they are dropped; recase first tries the capitalised and the lower-case form
max_tokens: null
