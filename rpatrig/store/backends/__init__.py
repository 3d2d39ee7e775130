"""The two databases, and what the rest of the store asks of either."""
