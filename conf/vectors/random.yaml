_target_: untrained.vectors.random.RandomVectors
dim: 300
init: heuristic
normal_std: 1.0 # for init=normal
heuristic: uniform # or normal: N(0, 1), as the paper's code draws it
