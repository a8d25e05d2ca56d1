_target_: untrained.vectors.random.RandomVectors
