_target_: untrained.sweeps.loader.DemoVectors
