"""A file for each first word of the command line. Commands only parse, call the engine, and render."""
