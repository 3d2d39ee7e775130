"""A module per noun: parse, call the engine, render."""
