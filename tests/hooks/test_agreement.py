"""The commit hook and `check --staged` give one verdict, wherever a check is written."""

import pytest

from gitmem.text.paths import PAGES
from tests.support.checks import NO_PRINT, block

CHECK = block(NO_PRINT + "severity: error")
INSTRUCTION_FILES = [
    *("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".cursorrules", "src/AGENTS.md"),
    *(".cursor/rules/a.mdc", ".cursor/rules/a.md", ".claude/rules/a.md"),
    *(".github/copilot-instructions.md", ".github/instructions/a.instructions.md"),
]
MARKDOWN_RECORDS = [f"docs/adr/0001-log{ending}" for ending in (".md", ".markdown", ".mdx")]
HOLDERS = [".pensieve/maxims/log.md", *MARKDOWN_RECORDS, *INSTRUCTION_FILES]


def record(path, status):
    if path.endswith(".rst"):
        return f"Allow prints\n============\n\nStatus\n------\n\n{status}\n"
    mark = "=" if path.endswith((".adoc", ".asciidoc")) else "#"
    return f"{mark} Allow prints\n\n{mark * 2} Status\n\n{status}\n"


@pytest.fixture
def refused(project, monkeypatch):
    """Stages files and gives the verdict that both agree on. The hook has run before."""
    project.entry("maxims/other")
    project.commit()

    def verdict(files):
        for path, text in files.items():
            project.write(path, text)
        project.git("add", "--all")
        with monkeypatch.context() as patch:
            patch.setenv("GIT_INDEX_FILE", ".git/index")
            patch.setenv("GIT_NO_LAZY_FETCH", "1")
            hook = project.mem("hook", "pre-commit")
        command = project.mem("check", "--staged")
        assert hook.code == command.code, hook.text + command.text
        assert ("src/a.py:" in hook.text) == ("src/a.py:" in command.text)
        project.commit()
        return hook.code == 1

    assert not verdict({"src/a.py": ""})
    return verdict


def add_check(project, path):
    if path.startswith(".pensieve/"):
        project.entry("maxims/log", CHECK)
    else:
        project.write(path, f"# Use the logger\n\nStatus: accepted\n\nAlways log.\n\n{CHECK}\n")


@pytest.mark.parametrize("path", HOLDERS)
def test_a_check_added_after_the_first_commit(project, refused, path):
    add_check(project, path)
    assert not refused({})
    assert refused({"src/a.py": "print(1)\n"})
    (project.root / path).unlink()
    assert not refused({})
    assert not refused({"src/a.py": "print(1)\nprint(2)\n"})


@pytest.mark.parametrize("path", [".cursorrules", MARKDOWN_RECORDS[0]])
def test_a_check_that_comes_with_its_violation_or_without_the_hook(project, refused, path):
    add_check(project, path)
    assert refused({"src/a.py": "print(1)\n"})
    project.git("reset", "--quiet", "--hard", "HEAD~")
    assert not refused({"src/a.py": "print(0)\n"})
    add_check(project, path)
    project.commit()
    assert refused({"src/a.py": "print(0)\nprint(1)\n"})


@pytest.mark.parametrize("ending", PAGES)
def test_a_record_that_supersedes_a_checked_one(project, refused, ending):
    add_check(project, MARKDOWN_RECORDS[0])
    assert refused({"src/a.py": "print(1)\n"})
    newer = f"docs/adr/0002-allow-prints{ending}"
    assert not refused({newer: record(newer, "Accepted. Supersedes ADR-1.")})
    assert not refused({"src/a.py": "print(1)\nprint(2)\n"})
    assert not refused({newer: record(newer, "Accepted.")})
    assert refused({"src/a.py": "print(1)\nprint(2)\nprint(3)\n"})


@pytest.mark.parametrize(
    ("pointer", "text"),
    [
        (".adr-dir", "notes\n"),
        (".log4brains.yml", "project:\n  adrFolder: ./notes\n"),
        (".pensieve/config.toml", '[records]\npaths = ["notes/*.md"]\n'),
    ],
)
def test_a_file_that_says_where_the_records_are(project, refused, pointer, text):
    add_check(project, "notes/use-the-logger.md")
    assert not refused({"src/a.py": "print(1)\n"})
    assert not refused({pointer: text})
    assert refused({"src/a.py": "print(1)\nprint(2)\n"})


@pytest.mark.parametrize("mode", ["LITERAL", "GLOB", "NOGLOB", "ICASE"])
@pytest.mark.parametrize("holder", HOLDERS[:2])
def test_checks_hold_however_git_reads_pathspecs(project, refused, monkeypatch, mode, holder):
    add_check(project, holder)
    assert not refused({})
    monkeypatch.setenv(f"GIT_{mode}_PATHSPECS", "1")
    assert refused({"src/a.py": "print(1)\n"})
    project.write("src/a.py", "print(1)\nprint(2)\n")
    assert project.mem("check").code == 1
