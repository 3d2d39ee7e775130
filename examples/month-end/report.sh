#!/bin/sh
# Reports on the latest close.
set -eu
. ./upstream.sh

month=$(upstream ledger month)
owed=$(upstream ledger owed)
echo "The ledger for $month stands at $owed"
