_target_: untrained.BOREP
