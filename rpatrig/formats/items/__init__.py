"""Files of items: CSV, JSON and JSON Lines."""
