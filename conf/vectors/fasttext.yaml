_target_: untrained.vectors.sources.PublishedVectors
name: fasttext
