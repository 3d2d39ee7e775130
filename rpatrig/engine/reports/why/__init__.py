"""Why a trigger did, does or would do what it does. Nothing here changes anything.

`past` answers for the past, from what was written down then. `forecast` answers for now and later, with the
functions that a pass uses. `in_runs` answers for a step of a run. `explanation` joins them with what `jobs.waits`
says keeps jobs from starting.
"""
