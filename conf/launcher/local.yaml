# @package _global_
defaults:
  - override /hydra/launcher: joblib

launcher:
  _target_: untrained.sweeps.launchers.local.Local

hydra:
  launcher:
    batch_size: 1
    pre_dispatch: all
