"""The software that this machine keeps for its sandboxes: the locked toolchain, and the layers over it."""
