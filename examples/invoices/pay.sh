#!/bin/sh
# Run once for each invoice. It "pays" by adding a line to the ledger.
set -eu

if [ -z "$RPATRIG_DATA_IBAN" ]; then
    echo "$RPATRIG_DATA_SUPPLIER has no IBAN" >&2
    exit 65 # The invoice itself is wrong, so it is not retried.
fi
echo "$RPATRIG_DATA_NUMBER $RPATRIG_DATA_AMOUNT" >> "$RPATRIG_INPUT_LEDGER"
echo '{"paid": true}' > "$RPATRIG_OUTPUT"
