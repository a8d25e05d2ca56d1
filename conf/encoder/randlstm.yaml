_target_: untrained.RandLSTM
