_target_: untrained.vectors.sources.PublishedVectors
name: word2vec
