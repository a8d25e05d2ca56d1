# @package _global_
defaults:
  - override /hydra/launcher: submitit_slurm

launcher:
  _target_: untrained.sweeps.launchers.slurm.Slurm
  partition: null
  account: null
  gpus: 0
  cpus: 4
  memory_gb: 16
  minutes: 240 # at the limit a job is requeued, and goes on from its next unfinished cell
  requeues: 20 # how often it may reach the limit
  parallel_jobs: 64
  array_size: 1000 # below the cluster's MaxArraySize

# Any other option of submitit's can be set here, such as qos, constraint or setup.
hydra:
  launcher:
    signal_delay_s: 60
    stderr_to_stdout: true
