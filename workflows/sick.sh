#!/usr/bin/env bash
# reports: the SICK columns of Tables 1, 2 and 7 and of Figure 1, on GloVe's rows for SICK's words.
#
#   workflows/sick.sh [--dry-run] vectors.path=FILE [data.root=DIR] [KEY=VALUE ...]
#
# It skips the cells of the committed export, if FILE holds the same vectors as were used there;
# with known=null it computes them too.
export_file=reports/results.csv
source "$(dirname "$0")/recipe.bash"

sick=(vectors=file vectors.stands_for=glove "tasks=[SICK-R,SICK-E]")
sweep table1 "${sick[@]}" seed=10
sweep table1_staged "${sick[@]}"
sweep table7 "${sick[@]}"
sweep figure1 "${sick[@]}" dim=512,1024,2048 # cheap enough for all five seeds
sweep table2 "${sick[@]}" seed=10,100,1000
sweep figure1 "${sick[@]}" seed=10,100,1000
finish
