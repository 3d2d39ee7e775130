"""A virtual clock and pretend jobs that drive the real engine."""
