#!/bin/sh
# "Refunds" the amount given with `--input amount=N`.
set -eu

mkdir -p books
echo "Refunded ${RPATRIG_INPUT_AMOUNT:?give --input amount=N}" | tee -a books/refunds.txt
