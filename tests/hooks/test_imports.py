"""Start-up time is mostly imports, so no hook may import a heavy library."""

import json
import sys

import pytest

from tests.support.checks import rule
from tests.support.http import closed_port

HEAVY = {
    *("argparse", "ast_grep_py", "asyncio", "dataclasses", "frontmatter", "git", "http", "httpx"),
    *("inspect", "logging", "mistune", "pathlib", "rich", "shutil", "ssl", "tempfile", "tomlkit"),
    *("pathspec", "urllib.request", "yaml"),
}
SCRIPT = """
import sys
before = set(sys.modules)
from gitmem.cli import main
code = main(sys.argv[2:])
with open(sys.argv[1], "w") as file:
    file.write(" ".join(set(sys.modules) - before))
sys.exit(code)
"""


@pytest.fixture
def imported(hooked, tmp_path):
    def run(*words, **how):
        result = hooked.run(sys.executable, "-c", SCRIPT, tmp_path / "names", "hook", *words, **how)
        assert (result.code, result.err) == (0, "")
        return set((tmp_path / "names").read_text().split())

    return run


@pytest.mark.parametrize("change", [("add", "app.py"), ("rm", "--force", "app.py")])
def test_before_a_commit_of_code(hooked, imported, change):
    hooked.write("app.py", "x = 2\n")
    hooked.git(*change)
    for _ in ("fills the caches", "uses them"):
        modules = imported("pre-commit", env={"GIT_INDEX_FILE": ".git/index"})
    assert modules & HEAVY == set()


def test_when_an_agent_reads_a_file_that_a_check_covers(hooked, imported):
    rule(hooked, "maxims/no-print", "forbid: print\nfails: [print]\nin: ['*.py']")
    tool = {"tool_name": "Read", "tool_input": {"file_path": str(hooked.root / "app.py")}}
    for session in ("fills the cache", "uses it"):
        payload = {"session_id": session, "cwd": str(hooked.root), **tool}
        modules = imported("claude", "PostToolUse", stdin=json.dumps(payload))
    assert "gitmem.agents.tool" in modules
    assert modules & HEAVY == set()


def test_after_a_commit_that_teaches_nothing(hooked, imported):
    hooked.unhooked(files={"app.py": "x = 2\n"})
    with closed_port() as port:
        modules = imported("post-commit", env={"HINDSIGHT_API_URL": f"http://127.0.0.1:{port}"})
        hooked.run("rm", "-r", ".git/gitmem/state/outbox")
    assert "gitmem.hindsight.outbox" in modules
    assert modules & HEAVY == set()


def test_at_a_prompt(hooked, imported):
    hooked.mem("recall", "limits")
    payload = {"session_id": "s", "cwd": str(hooked.root), "prompt": "what are the limits of b?"}
    modules = imported("claude", "UserPromptSubmit", stdin=json.dumps(payload))
    assert "sqlite3" in modules or "_sqlite3" in modules
    assert modules & HEAVY == set()
