"""Doing the work that the scheduler hands out, and writing it to the store.

An attempt and a score are plain functions that know nothing of campaigns. The workers give them their inputs
from the stored plan (`context`), the machine (`host`) and a model that is up (`connector`), and record what
they return (`recorder`). `run_worker` is the way in: it takes a run through `attempt_worker` and then
`score_worker`.
"""
