#!/usr/bin/env bash
# The committed audit: the first MODELS of these five (by default three) on the suite `study`. What
# its export holds is not computed again. Arguments, such as --data DIR or one more model, go to it;
# give --out and --export to leave reports/audit as it is.
#   [MODELS=5] workflows/study.sh [ARGUMENT ...]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$PATH:$root/.venv/bin"

models=(
    sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41
    intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52
    sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    sentence-transformers/distiluse-base-multilingual-cased-v1
    distilbert/distilbert-base-uncased
)
named=()
for entry in "${models[@]:0:${MODELS:-3}}"; do
    IFS=@ read -r model revision <<<"$entry"
    named+=("$model" "name=${model#*/}" ${revision:+"encoder.revision=$revision"})
done

results=$root/reports/audit/results.jsonl.bz2
untrained audit "${named[@]}" "known=$results" --tasks study --baselines usual \
    --store store/study --export "$results" --out "$root/reports/audit" "$@"
