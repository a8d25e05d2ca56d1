_target_: untrained.SIF
