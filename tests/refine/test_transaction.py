import errno
import hashlib
import json
import os
import signal
import sys

import pytest

from gitmem.errors import GitmemError
from gitmem.refine import journal, transaction
from tests.support.refine import files_of

CHANGES = {
    ".pensieve/maxims/a.md": b"new a",
    ".pensieve/maxims/b.md": None,
    ".pensieve/knowledge/c/content.md": b"new c",
    "AGENTS.md": b"new routes",
}
# Kills itself just before the Nth call that changes the disk.
KILLED = f"""
import os, signal, sys
from gitmem.git.repo import Repo
from gitmem.refine import transaction

left = int(sys.argv[1])

def counted(call):
    def wrapper(*args, **options):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*args, **options)
    return wrapper

for name in ("replace", "rename", "unlink", "rmdir", "mkdir"):
    setattr(os, name, counted(getattr(os, name)))
if sys.argv[2] == "undo":
    transaction.undo(Repo.find())
else:
    transaction.apply(Repo.find(), "trial", {CHANGES!r})
"""


@pytest.fixture
def before(project):
    for path in (".pensieve/maxims/a.md", ".pensieve/maxims/b.md", "AGENTS.md"):
        project.write(path, f"old {path}\r\n")
    return files_of(project)


@pytest.fixture
def after(before):
    return {path: data for path, data in {**before, **CHANGES}.items() if data is not None}


def interrupt(project):
    """Leave the journal of a run that was killed just before it counted."""
    transaction.apply(project.repo, "trial", CHANGES)
    os.rename(project.root / journal.TRASH / "000001", project.root / journal.PENDING)
    return project.root / journal.PENDING / journal.RECORD


def test_runs_are_undone_newest_first(project, before, after):
    repo = project.repo
    transaction.apply(repo, "first", CHANGES)
    transaction.apply(repo, "second", {"AGENTS.md": b"newer"})
    assert transaction.undo(repo).labels == ["second"]
    assert files_of(project) == after
    assert transaction.undo(repo).labels == ["first"]
    assert files_of(project) == before
    assert not (project.root / ".pensieve/knowledge/c").exists()
    with pytest.raises(GitmemError, match="nothing to undo"):
        transaction.undo(repo)


def test_joined_runs_are_undone_together_unless_another_came_between(project, before):
    repo = project.repo
    first = transaction.apply(repo, "walk", {"AGENTS.md": b"1"})
    transaction.apply(repo, "other", {"NOTES.md": b"x"})
    second = transaction.apply(repo, "walk", {"AGENTS.md": b"2"}, joins=first)
    transaction.apply(repo, "walk", {"AGENTS.md": b"3"}, joins=second)
    transaction.undo(repo)
    assert (project.read("AGENTS.md"), project.read("NOTES.md")) == ("1", "x")


def test_undo_refuses_to_overwrite_a_later_edit(project, before):
    transaction.apply(project.repo, "trial", CHANGES)
    project.write(".pensieve/maxims/a.md", "edited later")
    edited = files_of(project)
    with pytest.raises(GitmemError, match=r"a\.md was changed after `trial`"):
        transaction.undo(project.repo)
    assert files_of(project) == edited


def test_a_later_change_to_a_generated_file_does_not_block_undo(project, before):
    transaction.apply(project.repo, "trial", CHANGES, derived=["AGENTS.md"])
    project.write("AGENTS.md", "edited later")
    assert transaction.undo(project.repo).left == ["AGENTS.md"]
    assert files_of(project) == {**before, "AGENTS.md": b"edited later"}


def test_a_file_that_changed_since_it_was_read_stops_the_run(project, before):
    for expected in ({"AGENTS.md": b"what we read"}, {"AGENTS.md": None}):
        with pytest.raises(GitmemError, match="nothing was written"):
            transaction.apply(project.repo, "trial", CHANGES, expected=expected)
    assert files_of(project) == before


def test_modes_and_symlinks_survive_a_run_and_its_undo(project, before):
    root, repo = project.root, project.repo
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / ".pensieve/link").symlink_to("maxims")
    (root / ".pensieve/maxims/b.md").chmod(0o750)
    moved = journal.read_file(repo, ".pensieve/maxims/b.md")
    changes = {".pensieve/maxims/b.md": None, ".pensieve/b.sh": moved, ".pensieve/link": None}
    transaction.apply(repo, "trial", {**changes, "CLAUDE.md": b"through"})
    assert (root / "CLAUDE.md").is_symlink() and project.read("AGENTS.md") == "through"
    assert (root / ".pensieve/b.sh").stat().st_mode & 0o777 == 0o750
    transaction.undo(repo)
    assert os.readlink(root / ".pensieve/link") == "maxims"
    assert (root / ".pensieve/maxims/b.md").stat().st_mode & 0o777 == 0o750


def test_the_trash_is_ignored_by_git(project, before):
    transaction.apply(project.repo, "trial", CHANGES)
    assert ".state" not in project.git("status", "--porcelain", "--untracked-files=all")


@pytest.mark.parametrize("what", ["apply", "undo"])
def test_a_kill_at_any_point_leaves_all_or_nothing(project, before, after, what):
    repo, rolled_back = project.repo, 0
    start, end = (before, after) if what == "apply" else (after, before)
    for calls in range(0, 100, 2 if what == "undo" else 1):
        if files_of(project) != start:
            transaction.undo(repo) if what == "apply" else transaction.apply(repo, "x", CHANGES)
        code = project.run(sys.executable, "-c", KILLED, calls, what).code
        torn = files_of(project) not in (start, end)
        notice = transaction.recover(repo)
        assert files_of(project) in (start, end)
        assert notice or not torn
        rolled_back += torn
        if code != -signal.SIGKILL:
            break
    assert (code, files_of(project)) == (0, end)
    assert rolled_back


def test_a_disk_that_fills_at_any_point_leaves_nothing_changed(project, before, after, monkeypatch):
    repo, room = project.repo, 0

    def needing_space(call):
        def wrapper(*args, **options):
            nonlocal left
            if (left := left - 1) < 0 and not (call is mkdir and os.path.isdir(args[0])):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return call(*args, **options)

        return wrapper

    mkdir = os.mkdir
    while files_of(project) == before:
        left, room = room, room + 1
        with monkeypatch.context() as patch:
            for name in ("mkdir", "fsync"):
                patch.setattr(os, name, needing_space(getattr(os, name)))
            try:
                transaction.apply(repo, "trial", CHANGES)
            except (GitmemError, OSError) as error:
                assert "No space left" in str(error)
                assert files_of(project) == before
        assert not (project.root / journal.PENDING).exists()
    assert room > 10 and files_of(project) == after


def test_any_command_rolls_back_a_killed_run(project, before):
    interrupt(project)
    assert "`trial` was interrupted, and is now rolled back" in project.mem("list").err
    assert files_of(project) == before


def half_done(project):
    """The removal is done and nothing else, as a kill left it in the first two releases."""
    record = interrupt(project)
    for index, step in enumerate(journal.load(project.repo, journal.PENDING).steps):
        if step.after:
            (project.root / step.path).rename(record.parent / journal.copy_name(index, step, "new"))
        if step.after and step.before:
            old = record.parent / journal.copy_name(index, step, "old")
            project.write(step.path, old.read_bytes())


@pytest.mark.parametrize("how", ["staged", "committed", "built upon"])
def test_a_killed_run_that_git_has_part_of_is_rolled_back(project, before, how):
    project.commit()
    half_done(project)
    project.git("add", "--all")
    for _ in range(["staged", "committed", "built upon"].index(how)):
        project.commit()
    assert "rolled back" in project.mem("list").err
    assert files_of(project) == before


def test_a_killed_run_is_rolled_back_when_its_stash_is_popped(project, before):
    project.commit()
    half_done(project)
    project.git("stash", "--include-untracked")
    assert "interrupted" not in project.mem("list").err
    project.git("stash", "pop")
    assert "rolled back" in project.mem("list").err
    assert files_of(project) == before


@pytest.mark.parametrize("tracked", [True, False])
def test_a_stash_after_a_kill_at_any_point_loses_nothing(project, before, after, tracked):
    project.git("commit", "--allow-empty", "-m", "Start")
    if tracked:
        project.commit()
    for calls in range(100):
        if not project.run(sys.executable, "-c", KILLED, calls, "apply").code:
            break
        stashed = "No local" not in project.git("stash", "--include-untracked")
        transaction.recover(project.repo)
        if stashed:
            # It fails, harmlessly, if the rollback has restored a file that is in the stash too.
            project.run("git", "stash", "pop")
        transaction.recover(project.repo)
        if files_of(project) != before:
            # The removal comes last, so a run without its journal is whole.
            assert files_of(project).items() >= after.items()
            break
    assert calls > 8


def test_a_new_file_is_in_place_before_the_old_one_goes(project, before):
    project.write(".pensieve/knowledge/c", "a file where a folder must go")
    transaction.apply(project.repo, "trial", {**CHANGES, ".pensieve/knowledge/c": None})
    steps = journal.load(project.repo, f"{journal.TRASH}/000001").steps
    names = [step.path.rpartition("/")[2] for step in steps]
    assert names == ["c", "content.md", "a.md", "AGENTS.md", "b.md"]


@pytest.mark.parametrize("killed", [True, False])
@pytest.mark.parametrize("text", ["a\nb\n", "a\r\nb\n"])
def test_line_ends_that_git_converted_are_no_edit(project, before, text, killed):
    project.git("config", "core.autocrlf", "true")
    project.commit()
    transaction.apply(project.repo, "trial", {"AGENTS.md": text.encode(), "NEW.md": text.encode()})
    project.git("stash", "--include-untracked")
    project.git("stash", "pop")
    assert project.read("NEW.md") == "a\r\nb\r\n"
    if killed:
        os.rename(project.root / journal.TRASH / "000001", project.root / journal.PENDING)
    assert project.mem("refine", "--undo").code == 0
    assert files_of(project) == before


@pytest.mark.parametrize("written", [b"a\nb\n", b"a\r\nb\r\n"])
@pytest.mark.parametrize("found", [b"a\nb\n", b"a\r\nb\r\n"])
def test_a_digest_of_the_exact_bytes_is_still_understood(written, found):
    recorded = hashlib.sha256(written).hexdigest()
    assert journal.matches(journal.File(found), recorded)
    assert not journal.matches(journal.File(found + b"c"), recorded)


def test_a_killed_run_that_git_has_none_of_is_rolled_back(project, before):
    project.commit()
    half_done(project)
    assert "rolled back" in project.mem("list").err
    assert project.git("status", "--porcelain") == ""


def test_the_hook_refuses_part_of_a_killed_run_and_warns_of_it_otherwise(project, before):
    project.commit()
    half_done(project)
    torn = files_of(project)
    hook = ("git", "mem", "hook", "pre-commit", "--only", "verify")
    unrelated = project.run(*hook, env={"GIT_INDEX_FILE": ".git/index"})
    assert (unrelated.code, "warning: `trial` was interrupted" in unrelated.err) == (0, True)
    project.git("add", "--all")
    refused = project.run(*hook, env={"GIT_INDEX_FILE": ".git/index"})
    assert (refused.code, "holds only part of it" in refused.err) == (1, True)
    assert files_of(project) == torn
    project.commit()
    assert "then commit what it restores" in project.run("git", "mem", "hook", "post-commit").err


def test_undo_spares_the_link_of_an_entry_copied_in_with_an_old_date(project):
    project.entry("maxims/old", "Text.")
    project.mem("mv", "old", "new")
    copied = project.root / project.entry("maxims/copied", "[[maxims/new]]")
    os.utime(copied, (0, 0))
    assert "undo would break .pensieve/maxims/copied.md" in project.mem("refine", "--undo").err
    copied.unlink()
    assert project.mem("refine", "--undo").code == 0


def test_undo_after_a_kill_takes_back_only_the_killed_run(project, before):
    interrupt(project)
    result = project.mem("refine", "--undo")
    assert result.code == 0 and "rolled back; run this again" in result.err
    assert files_of(project) == before


def test_recovery_keeps_an_edit_made_after_the_kill(project, before):
    interrupt(project)
    project.write(".pensieve/maxims/a.md", "edited since")
    assert "except for .pensieve/maxims/a.md" in transaction.recover(project.repo)
    assert files_of(project) == {**before, ".pensieve/maxims/a.md": b"edited since"}
    assert before[".pensieve/maxims/a.md"] in project.snapshot().values()


@pytest.mark.parametrize(
    "path",
    ["../out.md", "{home}/out.md", ".git/info/x.md", "Makefile", ".claude/agents/x.md", "way/x.md"],
)
def test_a_journal_that_names_a_file_not_ours_is_refused(project, before, after, home, path):
    record = interrupt(project)
    (project.root / "way").symlink_to(home)
    document = json.loads(record.read_text())
    document["steps"][0]["path"] = path.format(home=home)
    record.write_text(json.dumps(document))
    with pytest.raises(GitmemError, match="which gitmem does not write"):
        transaction.recover(project.repo)
    assert files_of(project) == after


def test_a_journal_that_came_with_a_clone_is_refused(project, before, after):
    interrupt(project)
    project.git("add", "--force", journal.PENDING)
    assert "is tracked by git" in project.mem("list").err
    assert files_of(project) == after


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2}', "newer gitmem"),
        ("{", "damaged"),
        ('{"version": 1, "steps": 1}', "damaged"),
    ],
)
def test_a_newer_or_damaged_journal_is_left_untouched(project, before, text, message):
    record = interrupt(project)
    record.write_text(text)
    with pytest.raises(GitmemError, match=message):
        transaction.apply(project.repo, "next", {"AGENTS.md": b"x"})
    assert record.read_text() == text


def test_a_trash_that_is_a_symlink_is_not_written_through(project, before, home):
    (project.root / ".pensieve/.state").mkdir()
    (project.root / journal.TRASH).symlink_to(home)
    with pytest.raises(GitmemError, match="symlink"):
        transaction.apply(project.repo, "trial", CHANGES)
    assert os.listdir(home) == [".gitconfig"] and files_of(project) == before
