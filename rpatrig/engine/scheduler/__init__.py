"""The pass, and all that it looks after."""
