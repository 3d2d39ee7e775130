"""Triggers at work: a module for each kind, and what firing one takes."""
