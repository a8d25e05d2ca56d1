#!/usr/bin/env bash
# Every table at a fraction of the cost. It takes the arguments of paper.sh, and resumes likewise.
note="Reduced for a laptop: narrower encoders, fewer seeds, and one ESN reservoir for each seed."
note+=" Each table's caption and marks give the sizes that were run."

exec "$(dirname "$0")/paper.sh" dim=1024 seed=10,100 widths:dim=512,1024,2048 \
    encoder.activation=none encoder.spectral_radius=1.0 encoder.sparsity=0.5 \
    "report:--note=$note" "$@"
