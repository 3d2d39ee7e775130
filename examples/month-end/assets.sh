#!/bin/sh
# Works out a month's depreciation of the assets in the register.
set -eu

if grep ',$' register.csv >&2; then
    echo "An asset has no useful life" >&2
    exit 65
fi
awk -F, 'NR > 1 { total += $2 / $3 } END { printf "{\"depreciation\": \"%.2f\"}", total }' register.csv > "$RPATRIG_OUTPUT"
