# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

# Keep your cluster's values here, such as `partition: gpu`.
launcher:
  _target_: untrained.sweeps.launchers.slurm.Slurm

# Any other option of submitit's can be set here, such as qos, constraint or setup.
hydra:
  launcher:
    signal_delay_s: 60
    stderr_to_stdout: true
