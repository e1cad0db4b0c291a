"""Files as data: what a task stages, and what is collected when the agent has stopped."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from darebench_core.values import Frozen

_MOST_NAMED = 5
_WHY = {
    "special": "not a plain file",
    "too_large": "over the limit on bytes",
    "too_many": "over the limit on files",
    "unreadable": "unreadable",
    "bad_name": "a name that is too long, too deep or not UTF-8",
}


def _stays_inside(path: str) -> str:
    if "\0" in path or any(part in ("", ".", "..") for part in path.split("/")):
        raise ValueError(f"{path!r} must be a relative path that stays inside its folder")
    return path


RelativePath = Annotated[str, AfterValidator(_stays_inside)]


def is_within(path: str, places: Iterable[str]) -> bool:
    """Whether it is one of these paths, or lies under one."""
    return any(f"{path}/".startswith(f"{place}/") for place in places)


class File(Frozen):
    path: RelativePath
    data: bytes
    executable: bool = False

    def write_into(self, folder: Path) -> None:
        path = folder / self.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.data)
        path.chmod(0o755 if self.executable else 0o644)


class Link(Frozen):
    """A symbolic link. It is stored, and never followed outside a sandbox."""

    path: RelativePath
    target: str


class Skipped(Frozen):
    """An entry whose content was not collected."""

    path: str
    why: Literal["special", "too_large", "too_many", "unreadable", "bad_name"]
    size: int | None = None  # of a file, where it is known
    folder: bool = False  # a folder, with entries that are not listed


class Change(Frozen):
    """What became of one path of a writable root. Only a sandbox ever acts on it."""

    path: bytes  # absolute
    # `left_out` is a file that was too large. `withheld` is a change that the grader does not get.
    kind: Literal["folder", "file", "link", "hard_link", "pipe", "removed", "left_out", "withheld"]
    mode: int = 0
    owner: int = 0
    group: int = 0
    modified_ns: int = 0
    size: int = 0
    data: bytes = b""  # a file's content, or a link's target
    attributes: dict[str, str] = {}  # noqa: RUF012 (extended ones, such as ACLs, in hexadecimal)

    @property
    def shown(self) -> str:
        return self.path.decode(errors="backslashreplace")


class Workspace(Frozen):
    files: tuple[File, ...] = ()
    folders: tuple[RelativePath, ...] = ()  # those that hold nothing
    links: tuple[Link, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    # Under a writable root, all that differs from the image. The rest then shows the working folder's.
    system: tuple[Change, ...] = Field(default=(), exclude_if=lambda system: not system, repr=False)

    def read(self, path: str) -> bytes | None:
        return next((file.data for file in self.files if file.path == path), None)

    def clear_for(self, files: Iterable[File]) -> "Workspace":
        """Without whatever stands where these files, or the folders that they need, would go."""
        taken = {file.path for file in files}
        needed_as_folders = {parent for path in taken for parent in _parents(path)}

        def is_covered(path: str) -> bool:
            return path in taken or not taken.isdisjoint(_parents(path))

        def is_free(path: str) -> bool:
            return not is_covered(path) and path not in needed_as_folders

        return Workspace(
            files=tuple(file for file in self.files if is_free(file.path)),
            folders=tuple(folder for folder in self.folders if not is_covered(folder)),
            links=tuple(link for link in self.links if is_free(link.path)),
            skipped=tuple(
                it for it in self.skipped if (not is_covered(it.path) if it.folder else is_free(it.path))
            ),
            system=self.system,
        )

    def lacking(self, required: tuple[str, ...]) -> list[str]:
        """Those of these paths that are not there in any form."""
        paths = [*self.folders, *(file.path for file in self.files)]
        paths += [link.path for link in self.links] + [skipped.path for skipped in self.skipped]
        return [path for path in required if not any(f"{held}/".startswith(f"{path}/") for held in paths)]

    def withheld(self) -> str:
        """A sentence on the changes that the grader did not get, or nothing if it got all."""
        paths = [repr(change.shown[:200]) for change in self.system if change.kind == "withheld"]
        more = f" and {len(paths) - _MOST_NAMED:,} more" if paths[_MOST_NAMED:] else ""
        named = ", ".join(paths[:_MOST_NAMED]) + more
        return f"The agent changed what the grader relies on, which got the image's own: {named}." * bool(
            paths
        )

    def left_out(self) -> str:
        """A sentence on what was not collected, or nothing if all was."""
        groups: dict[tuple[str, str, bool], list[Skipped]] = defaultdict(list)
        for each in self.skipped:
            groups[each.path.rpartition("/")[0], each.why, each.folder].append(each)
        # The smallest groups come first, so that a lone file is not lost among thousands.
        parts = [_describe(group) for group in sorted(groups.values(), key=len)[:_MOST_NAMED]]
        more = f", and more: {len(self.skipped):,} in all" if len(groups) > _MOST_NAMED else ""
        return f"Left out of the collected workspace: {', '.join(parts)}{more}." if parts else ""


def _parents(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]


def _describe(group: list[Skipped]) -> str:
    first = group[0]
    what = f"entries of the folder {first.path[:200]!r}" if first.folder else repr(first.path[:200])
    others = f" and {len(group) - 1:,} beside it" if len(group) > 1 else ""
    return f"{what}{others} ({_WHY[first.why]})"
