"""The Python interface. Import it as `rpatrig`."""
