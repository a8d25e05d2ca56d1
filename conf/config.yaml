defaults:
  - schema
  - _self_
  - encoder: borep
  - vectors: auto
  - data: demo
  - protocol: paper
  - evaluator: builtin
  - launcher: serial
  - experiment: null
  - override hydra/sweeper: untrained
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# An encoder ignores those of these three that it does not have.
dim: 4096
init: heuristic
pooling: null # the encoder's own: max for BOREP and RandLSTM, mean for BOE and the ESN

project_to: null # a width: any encoder's features times a random matrix

seed: 10
tasks: downstream

device: auto
tf32: false
memory_gb: null # for one job; by default what is free

store: store
dry_run: false

hydra:
  output_subdir: null # the store holds each result's config
  sweep:
    subdir: .
