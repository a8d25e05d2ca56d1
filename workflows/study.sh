#!/usr/bin/env bash
# The committed audit: the first MODELS of these five (by default three) on the suite `study`. What
# its export holds is not computed again. Arguments, such as --data DIR or one more model, go to it.
#   [MODELS=5] workflows/study.sh [ARGUMENT ...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$PATH:$root/.venv/bin"

models=(
    sentence-transformers/all-MiniLM-L6-v2
    intfloat/e5-small-v2
    sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    sentence-transformers/distiluse-base-multilingual-cased-v1
    distilbert/distilbert-base-uncased
)
named=()
for model in "${models[@]:0:${MODELS:-3}}"; do named+=("$model" "name=${model#*/}"); done

results=$root/reports/audit/results.jsonl.bz2
untrained audit "${named[@]}" "known=$results" "$@" --tasks study --baselines usual \
    --store store/study --export "$results" --out "$root/reports/audit"
