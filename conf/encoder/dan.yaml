_target_: untrained.DAN
