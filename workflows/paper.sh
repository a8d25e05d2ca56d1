#!/usr/bin/env bash
# The whole paper; laptop.sh reduces it, and slurm.sh submits it. Run it again to resume.
#
#   workflows/paper.sh [--dry-run] [KEY=VALUE ...] [STEP:ARGUMENT ...]
#
# KEY=VALUE goes to every sweep. STEP:ARGUMENT goes to one of the steps below, and takes precedence:
#
#   workflows/paper.sh store=runs device=cuda widths:dim=512,8192 report:--strict
set -euo pipefail
PATH="$PATH:$(cd "$(dirname "$0")/.." && pwd)/.venv/bin"

shared=(launcher=local) grids=() probing=() widths=() report=() store=store dry_run=
for argument in "$@"; do
    case $argument in
        grids:*) grids+=("${argument#*:}") ;;
        probing:*) probing+=("${argument#*:}") ;;
        widths:*) widths+=("${argument#*:}") ;;
        report:*) report+=("${argument#*:}") ;;
        store=*) store=${argument#*=} ;;
        --dry-run | dry_run=true) shared+=(dry_run=true) dry_run=yes ;;
        -h | --help) sed -n '2,8s/^# \{0,1\}//p' "$0" && exit ;;
        *) shared+=("$argument") ;;
    esac
done
set +u # to the bash of macOS, an empty array is unset

sweep() { untrained run -m "experiment=$1" "store=$store" "${shared[@]}" "${@:2}"; }

sweep table1,table5,table6,table7,table8 "${grids[@]}" # Table 4 uses the runs of Table 1
if [[ $dry_run ]]; then
    echo "Tables 2 and 3 and Figure 1 follow. Their cells depend on the winners of Table 1."
    exit
fi
sweep table3 "${probing[@]}"
sweep table2,figure1 "${widths[@]}"
untrained report --store "$store" --out "$store/report" "${report[@]}"
