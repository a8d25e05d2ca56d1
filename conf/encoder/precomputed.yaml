_target_: untrained.encoders.adapters.precomputed.Precomputed
