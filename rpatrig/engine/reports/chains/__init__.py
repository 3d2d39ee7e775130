"""Chains and their runs, as people see them. Nothing here changes anything.

`members` lists a chain's triggers, `find_runs` picks the run that a question means, `step_views` says how one step
stands, and `graph` puts these together.
"""
