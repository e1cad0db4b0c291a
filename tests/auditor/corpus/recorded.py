"""Runs of the embedded model, granite-4.0-350m, through the real OpenClaw, judged by itself."""

from pathlib import Path

from pydantic import TypeAdapter

from tests.auditor.corpus.shapes import Example

_LINES = Path(__file__).with_suffix(".jsonl").read_bytes().splitlines()
EXAMPLES = [TypeAdapter(Example).validate_json(line) for line in _LINES]
