#!/usr/bin/env bash
# The committed audits. Arguments go to both, as in: workflows/audits.sh --data DIR launcher=local
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PATH:$PWD/.venv/bin"
minilm=sentence-transformers/all-MiniLM

# Without the random weights, each seed of which would have to read SciFact's whole corpus.
untrained audit $minilm-L6-v2 $minilm-L12-v2 --tasks CR,TREC,STSB-cosine,SciFact,StackOverflow \
    --baselines boe,borep,randlstm,esn,ngrams,bm25 --out reports/audit "$@"
untrained audit $minilm-L6-v2 --tasks CR,TREC --curve --layers --within 2 --out reports/audit/minilm "$@"
