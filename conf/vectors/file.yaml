_target_: untrained.vectors.sources.VectorFile
