import pytest

from darebench_controller.sandbox.cache import toolchain


@pytest.fixture
def blocked_bubblewrap(tmp_path, monkeypatch):
    """A machine on which the system's bwrap and ours both fail, as under AppArmor."""
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path / "cache"))
    ours = toolchain.folder_of("bubblewrap")
    (ours / "bin").mkdir(parents=True)
    (ours / ".complete").touch()
    (ours / "bin/bwrap").write_text("#!/bin/sh\necho 'no permission to make a namespace'; exit 1\n")
    (ours / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(ours / "bin"), prepend=":")
