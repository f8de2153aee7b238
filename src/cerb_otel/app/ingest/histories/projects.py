"""Works out which repository each working folder belongs to, and a name for each repository.

A folder may be gone, or be on another machine, so paths are compared as text.
"""

import contextlib
import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from cerb_otel.app.model.folder import Folder

_HOME = r"(?:/root|(?:[a-z]:|/var)?/(?:home|Users)/[^/]+)"
# No project lies above these, even if someone keeps one under Git.
_TOP = re.compile(rf"{_HOME}|(?:[a-z]:)?(?:/home|/Users|/tmp)?", re.IGNORECASE)
# The file systems of Windows and macOS ignore case.
_IGNORES_CASE = re.compile(r"[A-Za-z]:|//|/Users/|/Volumes/")
# Where tools put worktrees. Group 1 is the repository's path, or else only its name.
_WORKTREES = [
    re.compile(f"{layout}(?:/|$)", re.IGNORECASE)
    for layout in (
        r".*?/\.codex/worktrees/[^/]+/([^/]+)",
        r".*?/(?:\.cursor/worktrees|\.claude-worktrees|conductor/workspaces)/([^/]+)/[^/]+",
        rf"{_HOME}/(?:\.[^/]+/)?\.?worktrees/([^/]+)/[^/]+",
        r"(.+?)(?:/\.[^/]+/|/\.|/|[._-]+)worktrees/[^/]+",
        r"(.+?)/\.(?:conductor|trees|worktree)/[^/]+",
    )
]
# Gemini CLI once named a project's folder by the SHA-256 of its path.
HASH = re.compile(r"[0-9a-f]{64}")


def hashes_of(path: str) -> dict[str, str]:
    """A path and each folder above it, by its hash."""
    ends = [*(slash.start() for slash in re.finditer(r"[\\/]", path)), len(path)]
    paths = (path[:end] for end in ends)
    return {hashlib.sha256(each.encode(errors="replace")).hexdigest(): each for each in paths}


def remote_name(url: object) -> str | None:
    """The last part of a remote's address. The rest may hold a password."""
    found = isinstance(url, str) and re.search(r"[/:]([\w.-]{1,100}?)(?:\.git)?/?$", url[-200:])
    return found[1] if found else None


def repository_on_disk(folder: str) -> str | None:
    """The main working tree that a folder is in, or was in, as Git's own files give it."""
    if not os.path.isabs(folder) or folder.startswith(("\\\\", "//")):
        return None
    with contextlib.suppress(OSError, ValueError, RuntimeError):
        start = Path(os.path.realpath(folder))
        for above in (start, *start.parents):
            if above != start and (_TOP.fullmatch(_plain(str(above))) or above == Path.home()):
                break
            if (git := above / ".git").is_dir():
                return str(above)
            if git.is_file():
                # A submodule is a repository of its own. Its file names no worktree.
                named = _path_in(git)
                return _owner_of(named.parents[1]) if named.match("worktrees/*") else str(above)
    return None


def worktrees_of(repository: str) -> Iterator[str]:
    """Git lists a worktree whose folder was deleted until it is pruned."""
    with contextlib.suppress(OSError, ValueError):
        for listed in Path(repository).glob(".git/worktrees/*/gitdir"):
            yield str(_path_in(listed).parent)


def _path_in(file: Path) -> Path:
    with file.open(encoding="utf-8", errors="replace") as text:
        named = text.readline(4096).removeprefix("gitdir:").strip()
    return Path(os.path.realpath(file.parent / named))


def _owner_of(git: Path) -> str:
    """From `shop/.git`, or from a bare repository such as `shop/.bare` or `shop.git`."""
    return str(git.parent if git.name.startswith(".") else git).removesuffix(".git")


def folder_name(path: str) -> str:
    return _plain(path).rpartition("/")[2]


def project_names(folders: Collection[Folder]) -> dict[str, str]:
    """Each folder's project: its repository's name, with enough of its path to be unique."""
    roots = _roots(folders)
    # Of two spellings of a path, the one with capitals comes first.
    spellings = {_key(root): root for root in sorted(roots.values(), reverse=True)}
    of_name: dict[str, list[str]] = {}
    for key, root in spellings.items():
        if "/" in key:
            of_name.setdefault(root.rpartition("/")[2].casefold(), []).append(key)
    # A repository that is known only by its name is the one of that name, if there is just one.
    same = {
        key: found[0] for key in spellings if len(found := of_name.get(key.casefold(), [])) == 1
    }
    distinct = {key: root for key, root in spellings.items() if key not in same}
    uses = Counter(ending.casefold() for root in distinct.values() for ending in _endings(root))
    names = {
        key: next((ending for ending in _endings(root) if uses[ending.casefold()] == 1), root)
        for key, root in distinct.items()
    }
    return {path: names[same.get(_key(root), _key(root))] for path, root in roots.items()}


def _roots(folders: Collection[Folder]) -> dict[str, str]:
    """By each folder's path: its repository's path, or only its name."""
    paths = {each.path: each.path for each in folders}
    if any(map(HASH.fullmatch, paths)):
        hashes = {hash: above for path in paths for hash, above in hashes_of(path).items()}
        paths = {path: hashes.get(path, path) for path in paths}
    on_disk = {each.path: _plain(each.repository) for each in folders if each.repository}
    roots = {path: on_disk.get(real) or _outside_worktree(real) for path, real in paths.items()}
    in_git = {
        _key(roots[each.path]): roots[each.path]
        for each in folders
        if (each.repository or each.has_branch) and not _TOP.fullmatch(roots[each.path])
    }
    by_remote = {
        each.remote: roots[each.path]
        for each in sorted(folders, key=lambda each: (bool(each.repository), each.path))
        if each.remote and each.remote in _endings(roots[each.path])
    }
    for each in folders:
        if paths[each.path] not in on_disk:
            root = roots[each.path]
            above = (root[: slash.start()] for slash in re.finditer("/", root))
            if each.remote not in _endings(root):
                inside = (in_git[key] for key in map(_key, above) if key in in_git)
                roots[each.path] = next(inside, None) or by_remote.get(each.remote or "", root)
    return roots


def _outside_worktree(folder: str) -> str:
    path = _plain(folder)
    roots = (found[1] for layout in _WORKTREES if (found := layout.match(path)))
    return next((root for root in roots if not _TOP.fullmatch(root)), path)


def _plain(path: str) -> str:
    """With forward slashes, and a Windows drive as Windows itself writes it."""
    path = path.replace("\\", "/").removeprefix("//?/")
    return re.sub(r"^/mnt/([a-z])(?=/)", r"\1:", path).rstrip("/")


def _key(path: str) -> str:
    return path.casefold() if _IGNORES_CASE.match(path) else path


def _endings(path: str) -> list[str]:
    """The shortest first."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
