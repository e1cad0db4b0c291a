"""`python -m benchmarks.runner [NAME[=SIZE] ...]`, which `make bench` runs. It exits 1 on a missed target.

A measure is a module with `figures(scratch)`, whose second argument, if it has one, is SIZE.
docs/explanation/performance.md gives each one's method.
"""

import importlib
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.tools.measurements import Measurement, table

USUAL = ("trivial_run", "busy_endpoint", "stored_bytes", "scale", "other_harnesses", "report_speed")
BY_NAME = ("sandbox_overhead", "gateway_load", "audit_throughput", "distant_store", "early_stopping")


def take(name: str, size: str) -> list[Measurement]:
    with tempfile.TemporaryDirectory(prefix="darebench-bench-") as folder:
        # Keys and settings are the benchmark's own. Only the toolchain is shared with the user's runs.
        for variable in ("DAREBENCH_SERVER", "DAREBENCH_STORE", "DAREBENCH_SITE", "DAREBENCH_TRUST"):
            os.environ.pop(variable, None)
        os.environ["DAREBENCH_HOME"] = f"{folder}/home"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        module = importlib.import_module(f"benchmarks.{name}")
        return list(module.figures(Path(folder), *([int(size)] if size else [])))


def main(words: list[str]) -> int:
    chosen = [word.partition("=")[::2] for word in words or USUAL]
    if not all(name in USUAL + BY_NAME and (size or "1").isdigit() for name, size in chosen):
        print(f"Give NAME or NAME=SIZE, with a name from: {', '.join(USUAL + BY_NAME)}.", file=sys.stderr)
        return 2
    figures: list[Measurement] = []
    for name, size in chosen:
        print(f"Measuring {name}.", file=sys.stderr, flush=True)
        # A fresh process, since measures count their children and set variables.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            taken = fresh.submit(take, name, size).result()
        figures += taken
        if len(chosen) > 1:
            print(table(taken), file=sys.stderr)
    print(table(figures))
    return int(any(figure.missed for figure in figures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
