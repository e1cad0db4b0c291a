"""The rules of layout that import-linter cannot hold."""

import ast
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = {
    str(file.relative_to(ROOT)): file.read_text()
    for package in ROOT.glob("*/darebench*/py.typed")
    for file in package.parent.rglob("*.py")
}
MAY_NAME_OPENCLAW = (
    "controller/darebench_controller/runtimes/openclaw/",
    "controller/darebench_controller/runtimes/registry.py",
    "core/darebench_core/spec/agent.py",  # the default executor
    "core/darebench_core/trace/",  # its dialect
    "reports/darebench_reports/importing/result_files.py",
    "reports/darebench_reports/importing/transcripts.py",
    "sandbox-images/darebench_sandbox/toolchain/",
)


def test_no_folder_has_more_than_fifteen_modules():
    assert len({path.partition("/")[0] for path in SOURCES}) == 7
    counts = Counter(Path(path).parent for path in SOURCES if not path.endswith("__init__.py"))
    assert {folder: count for folder, count in counts.items() if count > 15} == {}


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for path, source in SOURCES.items():
        for node in ast.parse(source).body if "\nclass " in source else ():
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_openclaw_is_named_only_behind_the_runtime_seam():
    naming = [path for path, source in SOURCES.items() if "openclaw" in source.lower()]
    assert naming and [path for path in naming if not path.startswith(MAY_NAME_OPENCLAW)] == []
