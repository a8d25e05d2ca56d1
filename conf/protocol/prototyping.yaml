defaults:
  - paper
  - _self_

kfold: 5
optim: rmsprop
batch_size: 128
tenacity: 3
epoch_size: 2
