#!/bin/sh
# A worker with its own loop, for when setting up (a login, say) costs more than an item does.
#   rpatrig trigger add pay --queue invoices -- ./worker.sh
set -eu

while :; do
    # Exit status 3 means that no item is left. Anything else is a real failure.
    item=$(rpatrig item claim --shell) || exit $(($? == 3 ? 0 : 1))
    eval "$item" # Quoted assignments only: RPATRIG_CLAIM, and RPATRIG_DATA_<KEY> for each field.

    if [ -z "${RPATRIG_DATA_IBAN-}" ]; then
        rpatrig item fail "$RPATRIG_CLAIM" --business --reason "no IBAN"
    else
        echo "paying $RPATRIG_DATA_AMOUNT to $RPATRIG_DATA_SUPPLIER"
        rpatrig item complete "$RPATRIG_CLAIM" --output '{"paid": true}'
    fi
done
