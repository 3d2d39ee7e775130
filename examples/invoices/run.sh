#!/bin/sh
# Pays a file of invoices and reports on them, on a scratch state file.
set -eu
cd "$(dirname "$0")"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export RPATRIG_DB="$scratch/state.db"
ledger="ledger=$scratch/ledger.txt"

step() {
    printf '\n$ rpatrig %s\n' "$*"
    rpatrig "$@"
}

step calendar import holidays ../../sample_calendars/germany.ics --weekend sat,sun
step trigger add report --cron "0 9 * * *" --calendar holidays --input "$ledger" -- ./report.sh
step queue create invoices --unique
step trigger add pay --queue invoices --max-jobs 3 --items-per-job 5 --each-item --input "$ledger" -- ./pay.sh
step queue bulk-add invoices invoices.csv --reference-field number --skip-duplicates
step tick --wait

# The report would wait for 09:00 on a working day, so start it by hand.
report=$(rpatrig trigger start-now report)
step tick --wait
step job logs "$report"
step job list
step item list invoices
