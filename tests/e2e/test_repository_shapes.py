"""The loop in every kind of repository that git can make."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hooked import DECISION, Hooked

CODE = "src/a b/-app.py"
ODD_CONFIG = {
    "diff.noprefix": "true",
    "diff.relative": "true",
    "diff.external": "false",
    "core.quotePath": "true",
    "color.ui": "always",
    "log.showSignature": "true",
    "log.decorate": "full",
    "log.date": "relative",
    "format.pretty": "oneline",
    "status.showUntrackedFiles": "no",
    "index.version": "4",
    "core.splitIndex": "true",
}


@pytest.fixture
def origin(project):
    origin = Hooked(project.root).install(stages=())
    origin.unhooked("First", {"far/away.py": "x = 1\n"})
    origin.unhooked("Second", {CODE: "def f():\n    return 1\n"})
    origin.git("config", "uploadpack.allowFilter", "true")
    return origin


def clone(origin, *options):
    origin.git("clone", "--quiet", *options, origin.root.as_uri(), "../a clone")
    return Hooked(origin.root.parent / "a clone")


def submodule(origin):
    outer = Hooked.create(origin.root.parent / "outer")
    outer.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", origin.root, "in")
    return Hooked(outer.root / "in")


def with_a_submodule(origin):
    inner = Hooked.create(origin.root / "vendor")
    inner.unhooked()
    origin.git("submodule", "--quiet", "add", "./vendor")
    origin.unhooked()
    inner.unhooked()
    return origin


def sparse(origin):
    copy = clone(origin, "--filter=blob:none", "--sparse")
    copy.git("sparse-checkout", "set", "--sparse-index", ".pensieve", "src")
    return copy


def offline_partial(origin):
    copy = clone(origin, "--filter=blob:none")
    origin.root.rename(origin.root.with_name("gone"))
    return copy


def detached(origin):
    origin.git("checkout", "--quiet", "--detach")
    return origin


def odd_config(origin):
    for key, value in ODD_CONFIG.items():
        origin.git("config", key, value)
    return origin


SHAPES = {
    "shallow": lambda origin: clone(origin, "--depth=1"),
    "partial": offline_partial,
    "sparse": sparse,
    "submodule": submodule,
    "superproject": with_a_submodule,
    "detached": detached,
    "odd config": odd_config,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_loop_works(origin, shape):
    SHAPES[shape](origin).install().check_the_loop(CODE)


def test_the_loop_works_in_a_locale_that_is_not_utf_8(origin, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    origin.unhooked(files={"缓存.py": "def f():\n    return 1\n"})
    origin.install().check_the_loop("缓存.py")


def test_eight_worktrees_commit_at_once_while_agents_ask(origin, tmp_path):
    origin.install()
    trees = [Hooked(tmp_path / f"tree {number}") for number in range(8)]
    for tree in trees:
        origin.git("worktree", "add", "--quiet", "--detach", tree.root)

    def work(tree):
        prompt = f'{{"session_id": "{tree.root.name}", "prompt": "why signed cookies?"}}'
        command = ["git-mem", "hook", "claude", "UserPromptSubmit"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=tree.root, **pipes) as agent:
            agent.stdin.write(prompt.encode())
            agent.stdin.close()
            tree.entry(f"maxims/{tree.root.name[-1]}")
            message = DECISION.replace("cookies", f"cookies for {tree.root.name}")
            result = tree.commit_all(message, {CODE: f"name = '{tree.root.name}'\n"})
        return agent.returncode, result.code, "warning" in result.err

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, trees)) == [(0, 0, False)] * 8
    for tree in trees:
        assert [draft.title[-6:] for draft in tree.drafts] == [tree.root.name]
