#!/usr/bin/env bash
# reports: Tables 6 and 8, which need no GloVe and so can be compared with the paper on every task.
#
#   workflows/table8.sh [--dry-run] [data.root=DIR] [KEY=VALUE ...]
#
# It skips the cells of the committed export; with known=null it computes them too.
export_file=reports/results.csv
source "$(dirname "$0")/recipe.bash"

sweep table6
sweep table8 encoder=boe vectors.dim=300 # cheap enough for all five seeds
sweep table8 seed=10,100
finish
