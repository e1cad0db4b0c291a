"""What this machine allows: which bwrap works, and whether a cgroup can bound a sandbox's memory."""

import asyncio
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, STDOUT

from darebench_controller.sandbox.bubblewrap.command_line import Bwrap, Root
from darebench_controller.sandbox.cache.toolchain import Say, host_programs
from darebench_controller.sandbox.launcher import SandboxLimits
from darebench_core.errors import DareError
from darebench_sandbox.wire import MIB

_PROBE_SECONDS = 30
_OWN_MEMORY_LIMIT = 'cat "/sys/fs/cgroup$(sed -n "s/^0:://p" /proc/self/cgroup)/memory.max"'


class BubblewrapBlocked(DareError):
    """No bwrap can make a sandbox on this machine."""


async def working_bwrap(say: Say) -> Bwrap:
    """The system's first, since a security profile may allow only that one. Then ours, which is small."""
    if platform.system() != "Linux":
        raise BubblewrapBlocked(
            f"bubblewrap needs Linux, and this is {platform.system()}.",
            remedy="Use Docker: `make demo` and `docker compose up` do.",
        )
    as_root = os.geteuid() == 0
    failures = []
    if system := shutil.which("bwrap"):
        bwrap = Bwrap(Path(system).resolve(), as_root)
        if (failure := await _failure_of(bwrap)) is None:
            return bwrap
        failures.append(f"{system}: {failure}")
    try:
        ours = await host_programs("bubblewrap", say)
    except DareError as error:
        raise BubblewrapBlocked(error.cause, remedy=error.remedy) from None
    bwrap = Bwrap(ours / "bwrap", as_root, ours.parent)
    if (failure := await _failure_of(bwrap)) is None:
        return bwrap
    failures.append(f"{bwrap.program}: {failure}")
    raise BubblewrapBlocked(
        "bubblewrap cannot make a sandbox on this machine.\n  " + "\n  ".join(failures),
        remedy=cure(Path("/")),
    )


def cure(machine: Path) -> str:
    """What to do about blocked user namespaces, from the settings found under `machine`."""

    def is_set(name: str, value: str) -> bool:
        with suppress(OSError):
            return (machine / "proc/sys" / name.replace(".", "/")).read_text().strip() == value
        return False

    if any((machine / marker).exists() for marker in (".dockerenv", "run/.containerenv")):
        return (
            "This is a container, and containers forbid the namespaces that bubblewrap needs. Run DAREBench"
            " on the host, or give it an engine's socket and set `sandbox: docker`."
        )
    if is_set("kernel.apparmor_restrict_unprivileged_userns", "1"):
        profile = "abi <abi/4.0>, profile darebench-bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
        return (
            "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Allow them for bubblewrap alone:\n"
            "  sudo apt install bubblewrap\n"
            f"  echo '{profile}' | sudo tee /etc/apparmor.d/darebench-bwrap\n"
            "  sudo apparmor_parser -r /etc/apparmor.d/darebench-bwrap"
        )
    for name, value in (("kernel.unprivileged_userns_clone", 1), ("user.max_user_namespaces", 15000)):
        if is_set(name, "0"):
            return (
                "User namespaces are switched off here. Switch them on:\n"
                f"  echo {name}={value} | sudo tee /etc/sysctl.d/60-darebench.conf\n"
                "  sudo sysctl --system"
            )
    return "Allow unprivileged user namespaces on this machine, or use Docker with `sandbox: docker`."


async def memory_scope(limits: SandboxLimits) -> tuple[str, ...]:
    """A command prefix that gives a cgroup with a memory limit, or () if none is seen to take effect."""
    if not (systemd_run := shutil.which("systemd-run")) or not Path("/run/systemd/system").exists():
        return ()
    limit = limits.total_memory_mb * MIB
    bounds = ("-p", f"MemoryMax={limit}", "-p", "MemorySwapMax=0")
    manager = "--system" if os.geteuid() == 0 else "--user"
    scope = (systemd_run, manager, "--scope", "--quiet", "--collect", "--no-ask-password", *bounds)
    # Since version 253, systemd stops a whole scope when the kernel ends one process in it. Older ones
    # do not, and refuse the setting.
    for prefix in ((*scope, "-p", "OOMPolicy=continue"), scope):
        code, output = await _output_of((*prefix, "/bin/sh", "-s"), _OWN_MEMORY_LIMIT)
        if code == 0 and output == str(limit):
            return prefix
    return ()


def counts_processes_apart() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC also counts what the same user runs outside the sandbox."""
    version = tuple(int(number) for number in re.findall(r"\d+", platform.release())[:2])
    return version >= (5, 14) or os.geteuid() == 0


async def _failure_of(bwrap: Bwrap) -> str | None:
    """Try the real arguments, with the host's programs standing in for the toolchain."""
    tops = [Path(top) for top in ("/usr", "/bin", "/lib", "/lib64", "/nix") if Path(top).exists()]
    root = Root({str(top): top.resolve() for top in tops}, {})
    code, output = await _output_of(bwrap.command(root, SandboxLimits(), ("/bin/sh", "-c", ":")))
    return None if code == 0 else output or f"exit status {code}"


async def _output_of(argv: Sequence[str], stdin: str = "") -> tuple[int | None, str]:
    """In a thread: if cancelled, asyncio would kill bwrap alone, and wait on for its child."""
    try:
        done = await asyncio.to_thread(
            subprocess.run, argv, input=stdin.encode(), stdout=PIPE, stderr=STDOUT, timeout=_PROBE_SECONDS
        )
    except OSError as error:
        return None, str(error)
    except subprocess.TimeoutExpired:
        return None, f"no answer in {_PROBE_SECONDS} s"
    return done.returncode, done.stdout.decode(errors="replace").strip()
