#!/bin/sh
# Walks through a month-end close with one runtime, in a scratch copy of this directory and under a pinned clock.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/." "$scratch"
cd "$scratch"
rm -rf books
unset SUDO_USER # It would be the name on the approvals.
export RPATRIG_DB="$scratch/state.db"

at() {
    export RPATRIG_NOW="2027-03-01T$1+01:00"
    printf '\n== %s  %s\n' "$1" "$2"
}

step() {
    printf '\n$ rpatrig %s\n' "$*"
    rpatrig "$@"
}

# Prints its input, and fails unless that is the given text.
expect() {
    found=$(cat)
    printf '%s\n' "$found"
    [ "$found" = "$1" ] || { printf 'Expected:\n%s\n' "$1" >&2; exit 1; }
}

# Prints the id, trigger and state of each job, from this id on.
jobs_from() {
    rpatrig job list | awk -v first="$1" 'NR > 1 && $1 >= first { printf "%s%s %s %s", comma, $1, $3, $2; comma = ", " }'
}

at 05:00 "Set up. The bank's statement is late, and an asset lacks its useful life."
step apply setup.toml
step machine edit default --runtimes 1
mv statement.csv late.csv
echo "Forklift,12000," >> register.csv

at 06:00 "The first try of extract fails. A retry waits, and nobody is paged."
step tick --wait
jobs_from 1 | expect "1 extract faulted, 2 extract pending"
mv late.csv statement.csv

at 06:05 "The retry works, and assets and ledger follow. Assets fails, which blocks pay."
step tick --wait
jobs_from 2 | expect "2 extract successful, 3 assets faulted, 4 ledger successful"

at 07:00 "The register is mended. A rerun of assets releases pay, which waits for approval."
sed 's/,$/,60/' register.csv > mended.csv
mv mended.csv register.csv
step job rerun 3
step tick --wait
jobs_from 5 | expect "5 assets successful, 6 pay suspended"

at 08:00 "The payment is approved, and an invoice comes in."
step job approve 6 --comment "Totals checked"
step queue add invoices '{"amount": 64.90}'
step tick --wait

at 08:30 "The report is due, and waits until the invoice is dealt with."
step tick --wait
jobs_from 6 | expect "6 pay successful"
step item claim invoices
step item complete 1.1
step tick --wait
rpatrig job logs 7 | expect "The ledger for 2027-02 stands at 2645.00"

at 09:00 "Last month's close never ran, so it is backfilled. It needs an approval of its own."
step trigger backfill extract --from 2027-02-01 --to 2027-02-28
step tick --wait
step job approve 11
step tick --wait
step job list

printf '\nEach month was paid once:\n'
expect "2027-02: paid 2645.00, wrote off 750.00, approved by $(id -un)
2027-01: paid 931.75, wrote off 750.00, approved by $(id -un)" < books/payments.txt
