_target_: untrained.cells.parts.DemoVectors
