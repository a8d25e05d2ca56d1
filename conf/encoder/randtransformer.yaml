_target_: untrained.RandTransformer
