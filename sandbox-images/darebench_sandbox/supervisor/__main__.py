"""Start the supervisor, with DAREBENCH_CONTROLLER (see connection.py) and DAREBENCH_TICKET."""

import gc
import os
import signal
import sys

from darebench_sandbox.shield import hide_from_same_user, leave_session_keyring

if os.getpid() != 1:
    sys.exit("The supervisor ends every process that it can see, so it runs only as PID 1 of a sandbox.")

hide_from_same_user()
leave_session_keyring()
os.umask(0o022)
# The kernel drops a signal that PID 1 has no handler for, if it comes from inside the sandbox.
signal.signal(signal.SIGINT, signal.SIG_DFL)
# asyncio and shutil would otherwise load these, for nothing.
sys.modules.update(dict.fromkeys(("ssl", "bz2", "lzma", "zlib")))  # type: ignore[arg-type]
gc.disable()  # imports are most of a short life, and leave no garbage

from darebench_sandbox.supervisor.session import main  # noqa: E402

gc.freeze()
gc.enable()
main(os.environ.pop("DAREBENCH_CONTROLLER"), os.environ.pop("DAREBENCH_TICKET"))
