"""Runs, and the triggers that wait for each other in them.

`links` keeps the chains sound, `runs` makes and finds runs, `progress` moves their steps on, `by_hand` is what a
person does to them, and `explain` says what a step waits for.
"""
