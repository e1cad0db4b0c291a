"""Runs one grader: `python -I grader.py FD`, with the job on standard input and the result on FD.

A grader may run an agent's code in a child process. That child can neither inherit FD nor reach it through
/proc, and the grader's source, with its expected answers, is never a file.
"""

# ruff: noqa: E402
import gc

gc.disable()  # imports are most of a short life, and leave no garbage

import inspect
import json
import linecache
import os
import sys
import traceback
import types
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))
from darebench_sandbox.conduct import BadRule, Conduct, arguments_for
from darebench_sandbox.grader_faults import NAME, Watch
from darebench_sandbox.grader_results import WrongShape, checks_of, require_a_score
from darebench_sandbox.shield import hide_from_same_user

sys.path.pop()
gc.freeze()
gc.enable()

_MORE = "state, calls, conduct and service"


def _load(source: str) -> Any:
    module = sys.modules["grader"] = types.ModuleType("grader")
    linecache.cache[NAME] = (len(source), None, source.splitlines(keepends=True), NAME)
    exec(compile(source, NAME, "exec"), module.__dict__)
    if not callable(getattr(module, "grade", None)):
        raise NameError("the grader defines no function grade(transcript, workspace_path)")
    if inspect.iscoroutinefunction(module.grade) or inspect.isgeneratorfunction(module.grade):
        raise TypeError("grade() must be a plain function that returns its checks")
    try:
        arguments_for(module.grade, [], "", None)
    except TypeError as error:
        raise TypeError(
            f"grade() must take (transcript, workspace_path), and may take {_MORE}: {error}"
        ) from None
    return module.grade


def _describe(error: BaseException) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == NAME]
    where = f" (line {lines[-1]} of the grader)" if lines else ""
    return f"{type(error).__name__}: {str(error)[:2000]}{where}"


def _grade(job: dict[str, Any]) -> dict[str, Any]:
    """`own_fault` says that the grader loaded, and then failed for a fault of its own."""
    source = job["source"]
    watch = Watch(source, job["workspace"], job["own_files"], job["asked"], job["restored"])
    watch.start()
    try:
        grade = _load(source)
    except BaseException as error:
        return {"loaded": watch.awaits_the_agent(error), "error": _describe(error)}
    if job["only_load"]:
        return {}
    conduct = Conduct(job["transcript"], job["given"])
    return _checked(grade, job, watch, conduct) | {"rules": conduct.rules}


def _checked(grade: Any, job: dict[str, Any], watch: Watch, conduct: Conduct) -> dict[str, Any]:
    source = job["source"]
    try:
        bound = arguments_for(grade, job["transcript"], job["workspace"], conduct)
        result = grade(*bound.args, **bound.kwargs)
    except BaseException as error:
        return {
            "error": watch.lacked or _describe(error),
            "own_fault": watch.lacked or isinstance(error, BadRule) or watch.own_fault(error),
        }
    checks: dict[str, Any] = {}
    try:
        checks = checks_of(result, source)
        require_a_score(result, checks, source)
    except WrongShape as error:
        return {"checks": checks, "error": watch.lacked or str(error), "own_fault": True}
    except Exception as error:
        return {"error": _describe(error)}
    if watch.lacked:
        return {"checks": checks, "error": watch.lacked, "own_fault": True}
    return {"checks": checks} | ({} if checks else {"error": f"grade() returned {result!r:.200}"})


def main() -> None:
    hide_from_same_user()
    report = int(sys.argv.pop())
    os.set_inheritable(report, False)
    nothing = os.open(os.devnull, os.O_WRONLY)
    # Close-on-exec does not cover a child that only forks, as multiprocessing's do.
    os.register_at_fork(after_in_child=lambda: os.dup2(nothing, report, inheritable=False))
    result = json.dumps(_grade(json.load(sys.stdin.buffer)))
    with os.fdopen(report, "w") as pipe:
        pipe.write(result)
    os._exit(0)  # without waiting for threads that the grader left running


if __name__ == "__main__":
    main()
