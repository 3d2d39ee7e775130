#!/bin/sh
# Adds up what is owed for the month.
set -eu
. ./upstream.sh

month=$(upstream extract month)
owed=$(awk -F, '{ total += $3 } END { printf "%.2f", total }' "books/$month.csv")
echo "{\"month\": \"$month\", \"owed\": \"$owed\"}" > "$RPATRIG_OUTPUT"
