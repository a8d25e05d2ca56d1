_target_: untrained.launch.launchers.Serial
