"""The pinned checkpoint, downloaded and converted once."""

import hashlib
import shutil
import sys
from pathlib import Path

from darebench_controller.models.child_process import child_process
from darebench_controller.sandbox.cache.toolchain import Say, exclusively
from darebench_core.errors import DareError
from darebench_core.files.homes import cache_home

REPOSITORY = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"
DOWNLOAD_MB = 712
_SHA256 = {
    "config.json": "089690e22b9eafadcdd385afa5b6f3ea2446674ff5398c71df23be059d7c795d",
    "chat_template.jinja": "9524df67b77a7b25a2dfee898f75b316a157eb9d855b51e32aeac79d7c8a83ce",
    "tokenizer.json": "e2bad66439538cb4d5a7580680932432ed9ece9d3b8577e675512bdf11599253",
    "model.safetensors": "21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc",
}


def weights_file() -> Path:
    return cache_home() / "models" / f"granite-4.0-350m-{REVISION[:12]}-q8_0.gguf"


async def ensure_weights(say: Say) -> Path:
    """The GGUF file. It is made in a child process, because a download in a thread would outlast Ctrl-C."""
    target = weights_file()
    if target.exists():
        return target
    remedy = "It needs huggingface.co, or a mirror in HF_ENDPOINT, and 1.2 GB free in DAREBENCH_CACHE."
    try:
        async with exclusively(target, lambda: say("Waiting for another process to fetch the model.")):
            if target.exists():
                return target
            say(f"Fetching {REPOSITORY} to {target.parent}: {DOWNLOAD_MB} MB to download, once.")
            async with child_process([sys.executable, "-P", "-m", __name__, str(target)]) as child:
                if await child.process.wait():
                    raise DareError(f"Could not fetch {REPOSITORY}: {await child.last_line()}", remedy=remedy)
    except OSError as error:
        raise DareError(f"Could not fetch {REPOSITORY}: {error}", remedy=remedy) from None
    return target


def _make(target: Path) -> None:
    from huggingface_hub import hf_hub_download

    from darebench_controller.models.embedded.convert import convert

    checkpoint = target.with_suffix(".download")  # kept if interrupted, so that whole files are not lost
    for name, expected in _SHA256.items():
        file = Path(hf_hub_download(REPOSITORY, name, revision=REVISION, local_dir=checkpoint, token=False))
        with file.open("rb") as content:
            if hashlib.file_digest(content, "sha256").hexdigest() != expected:
                shutil.rmtree(checkpoint)
                raise ValueError(f"{name} does not have its pinned hash")
    convert(checkpoint, checkpoint / "model.gguf")
    (checkpoint / "model.gguf").replace(target)
    shutil.rmtree(checkpoint)


if __name__ == "__main__":
    try:
        _make(Path(sys.argv[1]))
    except Exception as error:
        failure = error.__cause__ or error  # the Hub's own error says only to check the connection
        sys.exit(" ".join(f"{type(failure).__name__}: {failure}".split())[:300])
