_target_: untrained.probes.protocol.Protocol
kfold: 5
optim: rmsprop
batch_size: 128
tenacity: 3
epoch_size: 2
