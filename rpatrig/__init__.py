"""Time and queue triggers that run real commands."""
