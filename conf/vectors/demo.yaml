_target_: untrained.sweeps.parts.DemoVectors
