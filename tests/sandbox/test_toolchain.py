"""The installer, against a channel that the test serves, and the locks that ship."""

import asyncio
import hashlib
import io
import json
import platform
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from darebench_controller.sandbox.backends import open_sandboxes
from darebench_controller.sandbox.cache import toolchain
from darebench_core.errors import DareError
from darebench_sandbox import toolchain_digest
from darebench_sandbox.toolchain import lock

SHIPPED = lock.LOCKS
BLOCKED_BWRAP = b"#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"


def conda_package():
    index = {"name": "bubblewrap", "version": "1", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/bwrap", "path_type": "hardlink"}]}
    members = {"info/index.json": json.dumps(index).encode(), "info/paths.json": json.dumps(paths).encode()}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for name, data in {**members, "bin/bwrap": BLOCKED_BWRAP}.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(data), 0o700
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """An empty cache, and a lock whose bubblewrap is this one package file."""
    data = conda_package()
    file = tmp_path / "channel/noarch/bubblewrap-1-0.tar.bz2"
    file.parent.mkdir(parents=True)
    file.write_bytes(data)
    monkeypatch.setattr(lock, "LOCKS", tmp_path)
    entry = lock.Package(
        "bubblewrap", "1", "0", "noarch", file.name, False, len(data), hashlib.sha256(data).hexdigest()
    )
    lock.write_lock("bubblewrap", {subdir: [entry] for subdir in lock.PLATFORMS.values()})
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("DAREBENCH_CONDA_CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path / "a cache"))
    yield file
    server.shutdown()
    server.server_close()


async def test_two_first_uses_at_once_install_once_and_later_ones_need_no_network(served):
    said, steps = [], []
    installs = (
        toolchain.host_programs("bubblewrap", said.append, lambda *step: steps.append(step)) for _ in "ab"
    )
    first, second = await asyncio.gather(*installs)
    served.unlink()
    assert first == second == await toolchain.host_programs("bubblewrap", said.append)
    assert [line.split()[0] for line in said] == ["Installing", "Waiting"]
    assert steps == [("bubblewrap", 0, 1), ("bubblewrap", 1, 1)]
    assert (first / "bwrap").read_bytes() == BLOCKED_BWRAP
    assert (first / "bwrap").stat().st_mode & 0o777 == 0o755


async def test_an_interrupted_install_is_not_used_and_is_done_again(served):
    def interrupt(what, done, total):
        (toolchain.folder_of("bubblewrap") / "bin").mkdir(parents=True)
        (toolchain.folder_of("bubblewrap") / "bin/half-written").touch()
        raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await toolchain.host_programs("bubblewrap", print, interrupt)
    assert not toolchain.is_installed("bubblewrap")
    assert [path.name for path in (await toolchain.host_programs("bubblewrap")).iterdir()] == ["bwrap"]


async def test_a_package_that_differs_from_its_hash_is_refused(served):
    text = (lock.LOCKS / "bubblewrap.json").read_text()
    (lock.LOCKS / "bubblewrap.json").write_text(
        text.replace(hashlib.sha256(served.read_bytes()).hexdigest(), "0" * 64)
    )
    with pytest.raises(DareError, match="could not be installed"):
        await toolchain.host_programs("bubblewrap")
    assert not toolchain.is_installed("bubblewrap")


async def test_a_machine_that_blocks_bubblewrap_hears_so_before_the_large_download(served, monkeypatch):
    monkeypatch.setenv("PATH", str(served.parent))
    said = []
    with pytest.raises(DareError, match="setting up uid map: Permission denied") as blocked:
        async with open_sandboxes("bubblewrap", said.append):
            pass
    assert blocked.value.remedy
    assert [line.split()[1] for line in said] == ["bubblewrap"]


async def test_a_platform_with_no_lock_is_named(served, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    with pytest.raises(DareError, match="this is Linux on riscv64"):
        await toolchain.host_programs("bubblewrap")


def test_the_digest_follows_the_locks_content_and_not_its_line_endings(tmp_path, monkeypatch):
    shipped = toolchain_digest()
    monkeypatch.setattr(lock, "LOCKS", tmp_path)
    for file in SHIPPED.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert toolchain_digest() == shipped
    npm = tmp_path / "package-lock.json"
    npm.write_text(npm.read_text().replace("2026.9.6", "2026.9.7"))
    assert toolchain_digest() != shipped


def test_every_npm_package_is_locked_by_hash_and_by_no_address():
    packages = json.loads((SHIPPED / "package-lock.json").read_text())["packages"]
    del packages[""]
    assert all("integrity" in entry or entry["inBundle"] for entry in packages.values())
    assert not any("resolved" in entry for entry in packages.values())
