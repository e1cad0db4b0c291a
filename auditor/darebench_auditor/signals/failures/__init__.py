"""Rules about a run that has credit although it broke down or gave no answer."""
