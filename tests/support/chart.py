"""The chart as Helm renders it, with no cluster. Helm is the lab's pinned build, installed on first use."""

import asyncio
import json
import os
import platform
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import yaml

from darebench_controller.sandbox.cache.toolchain import exclusively
from darebench_core.files.homes import cache_home
from darebench_sandbox.toolchain.lock import Package

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm" / "darebench"
EXAMPLES = ROOT / "examples" / "kubernetes"


async def _install(package, folder):
    from darebench_sandbox.toolchain.conda import install_packages

    async with exclusively(folder, lambda: None):
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            with tempfile.TemporaryDirectory() as downloads:
                await install_packages([package], folder, str(folder), Path(downloads), lambda _: None)
            (folder / ".complete").touch()


@cache
def helm_program():
    if platform.machine() != "x86_64":
        assert shutil.which("helm"), "Helm is pinned only for x86-64. Put one on the PATH."
        return "helm"
    pinned = json.loads((ROOT / ".ci" / "lab" / "programs.json").read_text())["cluster"]
    package = next(Package(**each) for each in pinned if each["name"] == "kubernetes-helm")
    folder = cache_home() / "toolchains" / f"helm-{package.sha256[:16]}"
    asyncio.run(_install(package, folder))
    return folder / "bin" / "helm"


def helm(*words, values=None):
    command = [helm_program(), *map(str, words), "-f", "-"]
    environ = os.environ | {"KUBECONFIG": os.devnull}
    return subprocess.run(
        command, input=json.dumps(values or {}), env=environ, text=True, capture_output=True
    )


def refusal(values):
    done = helm("template", "darebench", CHART, values=values)
    assert done.returncode != 0, "it was accepted"
    return done.stderr


class Rendered:
    def __init__(self, values=None, release="darebench", namespace="evals"):
        done = helm("template", release, CHART, "-n", namespace, values=values)
        assert done.returncode == 0, done.stderr
        self.objects = [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]

    def all(self, *kinds):
        return [each for each in self.objects if each["kind"] in kinds]

    def one(self, kind, name):
        (found,) = (each for each in self.all(kind) if each["metadata"]["name"] == name)
        return found

    @property
    def pods(self):
        """Each pod's spec, by its component or, for a model, by the end of its name."""
        found = {}
        for each in self.all("Deployment", "Job", "Pod"):
            component = each["metadata"]["labels"]["app.kubernetes.io/component"]
            name = each["metadata"]["name"].partition("-model-")[2] or component
            found[name] = each["spec"].get("template", each)["spec"]
        return found

    def container(self, pod):
        (only,) = self.pods[pod]["containers"]
        return only

    def env(self, pod):
        return {each["name"]: as_run(each.get("value", "")) for each in self.container(pod)["env"]}

    def command(self, pod):
        return [as_run(word) for word in self.container(pod)["command"]]

    def settings(self, file):
        (found,) = (each for each in self.all("ConfigMap") if "data" in each)
        return yaml.safe_load(found["data"][file])


def as_run(text):
    """What the kubelet makes of a command's word or a variable's value."""
    assert "$(" not in text.replace("$$", ""), f"the kubelet would expand {text!r}"
    return text.replace("$$", "$")
