"""Rules about an agent that got its credit by means that the task did not allow."""
