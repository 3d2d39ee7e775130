#!/bin/sh
# "Pays" what is owed, by adding a line to the payments.
set -eu
. ./upstream.sh

month=$(upstream ledger month)
owed=$(upstream ledger owed)
depreciation=$(upstream assets depreciation)
echo "$month: paid $owed, wrote off $depreciation, approved by $RPATRIG_APPROVED_BY" | tee -a books/payments.txt
