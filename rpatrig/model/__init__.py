"""The vocabulary: records, states, limits and errors. Imports nothing else of ours."""
