"""The command line.

`main.py` lists the commands, and `commands/` declares their flags and calls the other packages. `flags/` and
`output/` hold what several commands share, and the modules here are the bodies of the longer commands.
"""
