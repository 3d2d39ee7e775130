"""When a time trigger fires."""
