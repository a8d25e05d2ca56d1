_target_: untrained.sweeps.launchers.base.Serial
