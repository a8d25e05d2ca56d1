#!/usr/bin/env bash
# reports/hub: Tables 1, 3, 4 and 5 and Figure 1, with MiniLM's embedding table as the word vectors.
#
#   workflows/hub.sh [--dry-run] [data.root=DIR] [vectors.model=NAME] [KEY=VALUE ...]
#
# It skips the cells of the committed export; with known=null it computes them too.
export_file=reports/hub/results.csv
source "$(dirname "$0")/recipe.bash"

# 8 of the ESN's 256 settings: one reservoir, under each input scale and pooling.
esn=(encoder.activation=none encoder.spectral_radius=1.0 encoder.sparsity=0.5)
sweep table1 vectors=hub "${esn[@]}" seed=10 # fills the table early
sweep table1 vectors=hub "${esn[@]}" seed=10,100,1000
sweep table5 vectors=hub seed=10,100
sweep figure1 vectors=hub "${esn[@]}" seed=10,100,1000 dim=512,1024,2048,4096
# SentEval's protocol is named, as protocol=auto would choose another for probing-ud.
sweep table3 vectors=hub "${esn[@]}" seed=10,100,1000 tasks=probing-ud protocol=paper

# The whole model. SentEval's classifier can underfit its small features, so also standardised.
model=sentence-transformers/all-MiniLM-L6-v2
for argument in "$@"; do [[ $argument != vectors.model=* ]] || model=${argument#*=}; done
sweep paper vectors=hub encoder=hub "encoder.model=$model" project_to=null,4096 seed=10 \
    'tasks=[downstream,probing-ud]' protocol=paper protocol.standardise=false,true
finish
