_target_: untrained.ELMo
