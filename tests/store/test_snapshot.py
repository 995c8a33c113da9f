import os
import shutil
from pathlib import Path

import pytest

from gitmem.errors import GitmemError
from gitmem.markdown import sections
from gitmem.store.snapshot import Snapshot, load_store
from tests.support.checks import NO_PRINT, rule
from tests.support.project import Project, entry_text


def settle(project, seconds=1):
    for path in (project.root / ".pensieve").rglob("*.md"):
        os.utime(path, (seconds, seconds))


def snapshots(project):
    repo = project.repo
    return Snapshot.head(repo), Snapshot.index(repo), Snapshot.disk(repo)


def test_each_snapshot_has_its_own_files(project):
    assert [(each.paths, each.read("a.py")) for each in snapshots(project)] == [(set(), None)] * 3
    project.commit(files={"a.py": "committed", "src/gone.py": "", ".gitignore": "*.log"})
    project.git("add", project.write("a.py", "staged"))
    project.git("add", "--intent-to-add", project.write("new.py", "promised"))
    project.write("a.py", "on disk")
    project.write("ignored.log", "")
    (project.root / "src/gone.py").unlink()
    found = snapshots(project)
    assert [each.read("a.py") for each in found] == [b"committed", b"staged", b"on disk"]
    assert [each.read("a.py", 2) for each in found] == [b"co", b"st", b"on"]
    assert [b"".join(each.chunks("a.py")) for each in found] == [e.read("a.py") for e in found]
    assert [each.read("src/gone.py") for each in found] == [b"", b"", None]
    assert [each.read("src") for each in found] == [None] * 3
    others = [each.paths - {"a.py", ".gitignore"} for each in found]
    assert others == [{"src/gone.py"}, {"src/gone.py"}, {"new.py"}]


def test_a_symlink_is_read_through_or_as_the_path_that_it_holds(project):
    for name, target in {"one": "src/a.py", "two": "one", "out": "../x", "loop": "loop"}.items():
        (project.root / name).symlink_to(target)
    project.commit(files={"src/a.py": "code"})
    for each in snapshots(project):
        assert (each.read("two"), each.read("out", follow=False)) == (b"code", b"../x")
        for path in ("out", "loop"):
            with pytest.raises(GitmemError, match=path):
                each.read(path)


def test_a_sparse_checkout_reads_what_it_leaves_out_from_the_index(project):
    project.entry("maxims/here")
    project.entry("decisions/away")
    project.commit(files={"src/a.py": "code", "docs/adr/0001-x.md": "# X\n\nStatus: accepted\n"})
    project.git("sparse-checkout", "set", ".pensieve/maxims")
    disk = Snapshot.disk(project.repo)
    assert not (project.root / "src").exists()
    assert (disk.read("src/a.py"), "src/a.py" in disk.paths) == (b"code", True)
    assert [each.title for each in disk.store.everything()] == ["Away", "Here", "X"]


def test_a_stamp_changes_with_its_entry_or_record(project):
    paths = [project.entry("maxims/a"), project.write("AGENTS.md", "Be brief.")]
    project.write("README.md", "Neither.")
    assert Snapshot.disk(project.repo).stamps == dict.fromkeys(paths, "")
    seen = set()
    for text in ("one", "two!"):
        for path in paths:
            os.utime(project.write(path, f"{text} {path}"), (1, 1))
        seen.update(Snapshot.disk(project.repo).stamps.values())
    assert len(seen - {""}) == 4


def test_the_work_tree_the_index_and_a_commit_are_three_stores(project):
    project.entry("maxims/a", title="Committed")
    project.commit()
    project.git("add", project.entry("maxims/a", title="Staged"))
    project.entry("maxims/a", title="On disk")
    project.entry("short-term/maxims/b", title="Untracked")
    for _ in ("cold", "cached"):
        stores = [each.store for each in snapshots(project)]
        titles = [[entry.title for entry in store] for store in stores]
        assert titles == [["Committed"], ["Staged"], ["On disk", "Untracked"]]
    assert "# Staged" in stores[1].text(stores[1].find("a"))


def test_an_edit_that_keeps_size_and_time_is_still_seen(project):
    project.entry("maxims/a", title="One")
    settle(project)
    assert project.store.find("a").title == "One"
    project.entry("maxims/a", title="Two")
    settle(project)
    assert project.store.find("a").title == "Two"


@pytest.mark.parametrize("damage", [b"", b"junk", b"gitmem-cache 99 4 0\n", None])
def test_a_bad_cache_changes_nothing(project, damage):
    project.entry("maxims/a", "Related: [[a]] `src/a.py`")
    settle(project)
    project.commit()
    repo = project.repo
    expected = [list(load_store(repo)), list(Snapshot.index(repo).store)]
    assert [list(load_store(repo)), list(Snapshot.index(repo).store)] == expected
    caches = list(Path(repo.cache_dir).iterdir())
    assert len(caches) == 1
    if damage is None:
        shutil.rmtree(repo.cache_dir)
        caches = [Path(repo.cache_dir)]
    for cache in caches:
        cache.write_bytes(damage or b"")
    assert [list(load_store(repo)), list(Snapshot.index(repo).store)] == expected


def test_a_symlink_is_followed_only_inside_the_repository(project, tmp_path):
    (tmp_path / "private.md").write_text(entry_text("maxims/private"))
    project.write("docs/rule.md", entry_text("maxims/rule"))
    maxims = project.root / ".pensieve/maxims"
    maxims.mkdir(parents=True)
    (maxims / "in.md").symlink_to("../../docs/rule.md")
    (maxims / "out.md").symlink_to(tmp_path / "private.md")
    (maxims / "folder").symlink_to(tmp_path)
    project.commit()
    for store in (each.store for each in snapshots(project)):
        assert [(entry.title, entry.readable) for entry in store] == [
            ("Rule", True),
            ("out", False),
        ]


def test_a_store_that_is_a_symlink_to_elsewhere_is_refused(project, tmp_path):
    (project.root / ".pensieve").symlink_to(tmp_path)
    with pytest.raises(GitmemError, match="leads outside"):
        load_store(project.repo)


@pytest.mark.parametrize(
    ("body", "summary"),
    [
        ("Intro\n\n## One-line Conclusion\n> Use **one** `a_b*`\n> lock.", "Use one `a_b*` lock."),
        ("## 上下文链接\n- 相关：[[a]]\n\n## 一句话结论\n只用一把锁。", "只用一把锁。"),
        ("```\n# code\n```\n\n| a |\n\nSee [the docs](x).", "See the docs."),
        ("Summary\n-------\nUnderlined.", "Underlined."),
        ("", ""),
    ],
)
def test_the_summary_is_the_conclusion_or_the_first_paragraph(body, summary):
    assert sections.summary(entry_text("maxims/a", body)) == summary


def git_runs(trace):
    return [line.split(" git ")[1] for line in trace.read_text().splitlines() if "built-in" in line]


def test_reading_many_files_starts_git_once(project, tmp_path, monkeypatch):
    paths = [project.entry(f"maxims/m{n}") for n in range(20)]
    project.commit(files={f"src/{n}.py": str(n) for n in range(20)})
    head = Snapshot.commit(project.repo, "HEAD")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert [head.store.text(entry) for entry in head.store] == [*map(project.read, sorted(paths))]
    assert [int(head.read(f"src/{n}.py")) for n in range(20)] == list(range(20))
    assert len(git_runs(tmp_path / "trace")) == 3


def test_a_partial_clone_downloads_no_record_in_a_hook(project, tmp_path, monkeypatch):
    record = "# Choice {}\n\nStatus: accepted\n"
    rule(project, "maxims/no-print", NO_PRINT)
    project.write("src/adr/0001-here.md", record.format("here"))
    project.commit(files={f"docs/adr/{n:04}-away.md": record.format(n) for n in range(2, 30)})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--filter=blob:none", "--sparse", f"file://{project.root}", tmp_path / "c")
    clone = Project(tmp_path / "c")
    clone.git("sparse-checkout", "set", ".pensieve", "src")
    clone.git("add", clone.write("src/a.py", "print(1)\n"))

    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    hook = clone.run("git-mem", "hook", "pre-commit", env={"GIT_INDEX_FILE": ".git/index"})
    assert (hook.code, "src/a.py:1:1: error" in hook.err, "warning" in hook.err) == (1, True, False)
    assert list(clone.store.records) == ["src/adr/0001-here.md"]
    runs = git_runs(tmp_path / "trace")
    assert [run for run in runs if run.startswith("fetch")] == []
    assert len([run for run in runs if run.startswith("cat-file")]) < 8
