"""`job logs` and `item logs`."""
