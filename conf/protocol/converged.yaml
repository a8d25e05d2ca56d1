_target_: untrained.probes.protocol.Protocol
classifier: converged
kfold: 5
