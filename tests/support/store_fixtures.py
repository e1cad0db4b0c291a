"""A real MinIO for the whole test run, and a store of either kind for each test."""

import asyncio
import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest

KMS_KEY = "evidence"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def minio_programs():
    from concurrent.futures import ThreadPoolExecutor

    from darebench_controller.sandbox.cache.toolchain import host_programs

    with ThreadPoolExecutor() as pool:  # the caller may have an event loop running
        return pool.submit(asyncio.run, host_programs("minio", print)).result()


@contextmanager
def running_minio(folder, port=None, secret=None):
    """Yields the AWS_ variables that reach it."""
    import httpx

    port, secret = port or free_port(), secret or secrets.token_hex(12)
    url = f"http://127.0.0.1:{port}"
    settings = {
        "MINIO_ROOT_USER": "root",
        "MINIO_ROOT_PASSWORD": secret,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{'A' * 43}=",
    }
    command = [
        minio_programs() / "minio",
        "server",
        "--quiet",
        "--address",
        f"127.0.0.1:{port}",
        folder / "data",
    ]
    environment = {"HOME": str(folder), "PATH": os.defpath, "MINIO_CI_CD": "on", **settings}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    try:
        while True:
            assert process.poll() is None, "MinIO did not start"
            with suppress(httpx.TransportError):
                if httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success:
                    break
            time.sleep(0.1)
        yield {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "root", "AWS_SECRET_ACCESS_KEY": secret}
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as variables:
        yield variables


@pytest.fixture
def s3_location(minio, monkeypatch):
    """A new bucket's s3:// location, with the variables set for this process and its children."""
    for name, value in minio.items():
        monkeypatch.setenv(name, value)
    return f"s3://test-{secrets.token_hex(6)}/results"


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    from darebench_core.store.locations import open_store

    return open_store(request.getfixturevalue("s3_location") if request.param == "s3" else tmp_path / "store")


@pytest.fixture
def bench(tmp_path):
    from darebench_core.store.folder import FolderStore
    from tests.support.evidence import Bench

    return Bench(FolderStore(tmp_path / "store"))
