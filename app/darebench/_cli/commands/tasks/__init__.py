"""`darebench tasks`: list, write, import, check and curate tasks."""
