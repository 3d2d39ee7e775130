"""Logs the metadata of the item that its job is handed. Read it with `rpatrig job logs ID`."""

import json
import os
import sys

metadata = {
    "queue": os.environ["RPATRIG_QUEUE"],
    "id": int(os.environ["RPATRIG_ITEM_ID"]),
    "reference": os.environ["RPATRIG_ITEM_REFERENCE"] or None,
    # The names of its fields only: their values may be private.
    "fields": sorted(json.load(sys.stdin)),
}
print(json.dumps(metadata))
