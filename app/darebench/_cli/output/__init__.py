"""The longer things that commands print: progress, tables, one run, and how a campaign ended."""
