# @package _global_
defaults:
  - override /hydra/launcher: joblib

launcher:
  _target_: untrained.sweeps.launchers.local.Local
  workers: null # by default one for each GPU, or else for each core

hydra:
  launcher:
    batch_size: 1
    pre_dispatch: all
