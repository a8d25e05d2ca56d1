_target_: untrained.NGrams
