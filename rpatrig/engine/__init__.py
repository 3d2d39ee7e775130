"""Use cases: read, ask the rules, write, and record the event."""
