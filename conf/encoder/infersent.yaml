_target_: untrained.InferSent
