"""The operating system: supervisors, signals, logs and the daemon."""
