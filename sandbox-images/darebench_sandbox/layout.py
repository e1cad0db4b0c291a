"""Where things are inside a sandbox. They are the same in every back end, so prompts are too."""

WORKSPACE = "/workspace"
WORKSPACE_ALIAS = "/home/user"  # a link to it: some published tasks and graders look there
STATE = "/state"  # writable, and never collected
HOME = f"{STATE}/home"
WRITABLE = (WORKSPACE, STATE, "/tmp")  # a back end mounts each with a size
AGENT_PORT = 8000  # on the sandbox's own loopback: the agent's only way out
USER_ID = 1000
# On a writable root, nothing that the agent does in these reaches the grader.
GRADER_FOLDERS = ("/tests", "/logs/verifier", "/opt/verifier-downloads")

TOOLCHAIN = "/opt/darebench"  # read-only, as is everything below
PYTHON = f"{TOOLCHAIN}/bin/python"
PACKAGE = f"{TOOLCHAIN}/package/darebench_sandbox"  # this package
COMPILE_CACHE = f"{TOOLCHAIN}/compile-cache"  # Node's, filled once by the agent's primer
LOCK_DIGEST = f"{TOOLCHAIN}/lock-digest"  # in an image: which lock it was built from

SUPERVISOR = (
    PYTHON,
    "-I",
    "-S",
    "-c",
    f"import sys; sys.path.append('{TOOLCHAIN}/package'); import darebench_sandbox.supervisor.__main__",
)

ENVIRONMENT = {
    "PATH": f"{TOOLCHAIN}/bin:/usr/local/bin:/usr/bin:/bin",
    "HOME": HOME,
    "USER": "user",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "MPLBACKEND": "Agg",
    # A thread for each of a large host's cores would use up the process limit.
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise __pycache__ appears in the workspace, where it passes for the agent's mess.
    "PYTHONDONTWRITEBYTECODE": "1",
}
