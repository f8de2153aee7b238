"""A session's project is its repository, and each call has its own branch."""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import subprocess

import pytest
from sample_histories import Session, claude_code, codex, gemini, save

from cerb_otel.app.ingest.histories.projects import project_names
from cerb_otel.app.model.folder import Folder


def work_in(machine, number, folder):
    lines = [line | {"cwd": str(folder)} for line in claude_code(Session(number, 1))]
    return save(machine.home, "claude-code", Session(number, 1), lines)


def projects(machine):
    machine.sync()
    return [run.project for _, run in sorted(machine.runs().items())]


def calls_by(machine, key):
    report = json.loads(machine.command("report", "--json", "--since", "2000-01", "--by", key))
    return {row[key]: row["calls"] for row in report["rows"]}


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("/w/north/api /w/south/api /w/shop", "north/api south/api shop"),
        (r"c:\work\shop C:\Work\Shop \\?\C:\Work\Shop\ /mnt/c/work/shop", "Shop Shop Shop Shop"),
        ("/w/Shop /w/shop", "/w/Shop /w/shop"),
        (
            "/w/shop/.claude/worktrees/otter/src /w/shop/.worktrees/1 /w/shop.worktrees/2",
            "shop " * 3,
        ),
        ("/home/u/.codex/worktrees/ab12/shop /home/u/worktrees/shop/3 /w/shop", "shop " * 3),
        ("/w/shop/src/cart /w/shop /home/u /home/u/notes", "shop shop u notes"),
        ("/w/shop/.claude/worktrees/a/.claude/worktrees/b /x/w/shop", "/w/shop x/w/shop"),
    ],
)
def test_folders_that_are_not_on_this_disk(paths, names):
    found = project_names([Folder(path, has_branch=True) for path in paths.split()])
    assert [found[path] for path in paths.split()] == names.split()


def test_a_remote_ties_a_worktree_to_its_repository():
    folders = [Folder("/w/shop", True, "shop"), Folder("/tmp/trees/1", True, "shop")]
    assert set(project_names(folders).values()) == {"shop"}


def test_a_folder_with_no_name_takes_the_project_of_its_remote(machine):
    for number, folder in enumerate(["/w/shop", "/"]):
        header, *lines = codex(Session(number, 1))
        header["payload"] |= {"cwd": folder, "git": {"repository_url": "git@example.com:a/shop"}}
        save(machine.home, "codex", Session(number, 1), [header, *lines])
    assert projects(machine) == ["shop", "shop"]


def test_a_repository_with_its_worktrees_and_subfolders(machine, tmp_path):
    def git(*arguments):
        named = "-c", "user.name=a", "-c", "user.email=a@example.com"
        subprocess.run(["git", "-C", shop, *named, *arguments], check=True, capture_output=True)

    (shop := tmp_path / "shop").mkdir()
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    for name in "12":
        git("worktree", "add", tmp_path / name)
    shutil.rmtree(tmp_path / "2")
    folders = shop / "src", tmp_path / "1", tmp_path / "2", shop / ".claude/worktrees/calm-otter"
    for number, folder in enumerate(folders):
        work_in(machine, number, folder)
    assert projects(machine) == ["shop"] * 4

    git("worktree", "remove", tmp_path / "1")
    work_in(machine, 4, tmp_path / "1")
    assert projects(machine) == ["shop"] * 5


def test_stored_runs_are_put_right_though_their_histories_are_gone(machine):
    path = work_in(machine, 0, "/w/north/api")
    assert projects(machine) == ["api"]
    path.unlink()
    with contextlib.closing(sqlite3.connect(machine.db)) as db:
        db.executescript("UPDATE history_sessions SET folder = NULL; DELETE FROM history_folders")
    work_in(machine, 1, "/w/south/api")
    assert projects(machine) == ["north/api", "south/api"]
    assert calls_by(machine, "project") == {"north/api": 1, "south/api": 1}
    assert [each["project"] for each in machine.of_kind("run_ended")] == ["north/api", "south/api"]


@pytest.mark.parametrize("witness", ["projects.json", "a tool", "another session"])
def test_a_gemini_project_is_not_its_hash(machine, witness):
    lines = json.loads(json.dumps(list(gemini(Session(0, 2)))))
    if witness == "a tool":
        lines[2]["toolCalls"][0]["args"]["file_path"] = "/w/cart/src/a.py"
    own = save(machine.home, "gemini", Session(0, 2), lines).parents[1]
    own.rename(own.with_name(hashlib.sha256(b"/w/cart").hexdigest()))
    if witness == "projects.json":
        (own.parents[1] / witness).write_text('{"projects": {"/w/cart": "cart-1"}}')
    elif witness == "another session":
        work_in(machine, 1, "/w/cart")
    assert set(projects(machine)) == {"cart"}


def test_a_session_that_changes_branch(machine):
    lines = list(claude_code(Session(0, 3)))
    for line in lines[len(lines) // 3 :]:
        line["gitBranch"] = "fix"
    save(machine.home, "claude-code", Session(0, 3), lines)
    save(machine.home, "codex", Session(1, 2))
    save(machine.home, "pi", Session(2, 1))
    machine.sync()
    assert calls_by(machine, "branch") == {"main": 3, "fix": 2, None: 1}
