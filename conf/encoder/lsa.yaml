_target_: untrained.LSA
