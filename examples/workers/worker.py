"""A worker in Python. Run it with an interpreter that has rpatrig installed.

rpatrig trigger add pay --queue invoices -- python worker.py
"""

import rpatrig


def pay(item: rpatrig.Item) -> dict[str, bool]:
    if not item.data["iban"]:
        raise rpatrig.BusinessError("no IBAN")
    print(f"paying {item.data['amount']} to {item.data['supplier']}")
    return {"paid": True}


with rpatrig.connect() as db:
    db.queue().work(pay)
