#!/usr/bin/env bash
# The whole paper as SLURM job arrays, from a login node. It takes the arguments of paper.sh:
#
#   workflows/slurm.sh launcher.partition=gpu launcher.gpus=1 store=/scratch/untrained
#
# Run it again to resume: jobs that are still queued are followed, not submitted twice.
exec "$(dirname "$0")/paper.sh" launcher=slurm "$@"
