#!/usr/bin/env bash
# The committed audit with curves, layers and random weights. Arguments, such as --data DIR, go to it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$PATH:$root/.venv/bin"

untrained audit sentence-transformers/all-MiniLM-L6-v2 --tasks CR,TREC --curve --layers \
    --within 2 --store store/study --out "$root/reports/audit/minilm" "$@"
