"""The arguments and flags that commands share, and what they stand for."""
