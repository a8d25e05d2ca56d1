defaults:
  - schema
  - _self_
  - encoder: borep
  - vectors: auto
  - data: demo
  - protocol: auto
  - evaluator: builtin
  - launcher: serial
  - experiment: null
  - override hydra/sweeper: untrained
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# `untrained run --cfg job` prints every key with its default; docs/configuration.md explains them.

hydra:
  output_subdir: null # the store holds each result's config
  sweep:
    subdir: .
