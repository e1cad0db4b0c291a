import json
import subprocess
import sys

from darebench_controller.sandbox.cache import toolchain


def doctor(*flags):
    return subprocess.run(
        [sys.executable, "-m", "darebench", "doctor", *flags], capture_output=True, text=True
    )


def states(ran):
    return {check["name"]: check["state"] for check in json.loads(ran.stdout)["checks"]}


async def test_a_ready_machine_passes_and_hears_how_memory_is_limited(sandboxes):
    ran = doctor("--json")
    async with sandboxes.open("doctor") as sandbox:
        assert (
            states(ran)["memory_limit"]
            == {"enforced": "ok", "best_effort": "note"}[sandbox.info.memory_limit]
        )
    assert (ran.returncode, json.loads(ran.stdout)["ready"], states(ran)["sandbox"]) == (0, True, "ok")


async def test_a_missing_toolchain_is_noted_and_not_downloaded(tmp_path, monkeypatch):
    ours = (await toolchain.host_programs("bubblewrap")).parent
    (tmp_path / "toolchains").mkdir()
    (tmp_path / "toolchains" / ours.name).symlink_to(ours)
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path))
    ran = doctor()
    assert "The first run installs it" in ran.stdout
    assert [path.name for path in (tmp_path / "toolchains").iterdir()] == [ours.name]


def test_a_cache_that_cannot_be_written_fails_with_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DAREBENCH_CACHE", str(tmp_path / "file/cache"))
    ran = doctor()
    assert ran.returncode == 1
    assert "Set DAREBENCH_CACHE" in ran.stdout
