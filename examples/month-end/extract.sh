#!/bin/sh
# Takes the month's entries from the bank's statement.
set -eu

# The month before the scheduled time, and not before today, so that a backfill closes the right one.
month=$(echo "${RPATRIG_SCHEDULED_FOR:?start it with --for}" |
    awk -F- '{ n = $1 * 12 + $2 - 2; printf "%d-%02d", n / 12, n % 12 + 1 }')
echo "Extracting $month, try $RPATRIG_ATTEMPT"
if [ ! -f statement.csv ]; then
    echo "The bank's statement has not come" >&2
    exit 1
fi
mkdir -p books
grep "^$month" statement.csv > "books/$month.csv" || exit 65 # No retry would fill an empty month.
echo "{\"month\": \"$month\"}" > "$RPATRIG_OUTPUT"
