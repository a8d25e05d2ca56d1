_target_: untrained.vectors.sources.VectorFile
path: null
member: null # which file of a zip
stands_for: null # glove, fasttext or word2vec, if this is a copy or an excerpt
