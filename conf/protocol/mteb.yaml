_target_: untrained.probes.protocol.Protocol
classifier: mteb
kfold: 5
