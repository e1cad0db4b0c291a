from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).parent.glob("support/*_fixtures.py"))
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-sandbox", action="store_true", help="leave out the tests that start a sandbox")
    parser.addoption(
        "--seeds", type=int, help="sweep the generated suites over this many seeds, not CI's few"
    )


def pytest_collection_modifyitems(config, items):
    def needs_one(item):
        return item.get_closest_marker("openclaw") or {"sandboxes", "cli"} & set(item.fixturenames)

    if config.getoption("--no-sandbox"):
        config.hook.pytest_deselected(items=list(filter(needs_one, items)))
        items[:] = [item for item in items if not needs_one(item)]
    if config.getoption("--seeds"):  # one test holds every seed, so it outlasts the usual limit
        for item in items:
            if item.get_closest_marker("sweep"):
                item.add_marker(pytest.mark.timeout(0))


@pytest.fixture(autouse=True)
def own_installation(tmp_path_factory, monkeypatch):
    """Each test has signing keys of its own. The download cache stays shared."""
    monkeypatch.setenv("DAREBENCH_HOME", str(tmp_path_factory.mktemp("home")))
    for name in ("DAREBENCH_STORE", "DAREBENCH_SERVER", "DAREBENCH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
