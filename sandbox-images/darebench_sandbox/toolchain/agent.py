"""What the sandbox's own code needs to know of the agent that the base toolchain pins."""

NAME = "OpenClaw"
DOWNLOAD_MB = 150
PRIMER = "openclaw/prime.mjs"  # in this package: it fills Node's compile cache
SCRATCH_PATHS = rb"/(?:tmp|root/\.cache)/openclaw(?:[-/].*)?"  # what it leaves lying about on a writable root
