#!/usr/bin/env bash
# The study's first model beside its architecture with random weights. Arguments go to the audit.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$PATH:$root/.venv/bin"

results=$root/reports/audit/results.jsonl.bz2
untrained audit sentence-transformers/all-MiniLM-L6-v2 name=all-MiniLM-L6-v2 \
    encoder.revision=1110a243fdf4706b3f48f1d95db1a4f5529b4d41 "known=$results" --tasks study \
    --store store/study --export "$results" --out "$root/reports/audit/random-weights" "$@"
