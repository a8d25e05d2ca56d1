# What the recipes of the committed reports share. A recipe sets `export_file`, then sources this.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
PATH="$PATH:$root/.venv/bin"

# A store of its own, because all that a store holds is added to the export.
store=store/$(basename "$0" .sh) shared=(launcher=local "known=$root/$export_file")
for argument in "$@"; do
    case $argument in
        store=*) store=${argument#*=} ;;
        --dry-run) shared+=(dry_run=true) ;;
        -h | --help) sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && exit ;;
        *) shared+=("$argument") ;;
    esac
done

# Of two values for a key, Hydra takes the last, so the user's arguments win.
sweep() { untrained run -m "experiment=$1" "store=$store" "${@:2}" "${shared[@]}"; }

finish() {
    printf 'To add new results to the report: untrained export --store %q --out %q --add && make report\n' \
        "$store" "$root/$export_file"
}
