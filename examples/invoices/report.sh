#!/bin/sh
# Adds up the ledger.
set -eu

touch "$RPATRIG_INPUT_LEDGER"
awk '{ total += $2 } END { printf "Paid %d invoices, %.2f in all\n", NR, total }' "$RPATRIG_INPUT_LEDGER"
