_target_: untrained.ESN
