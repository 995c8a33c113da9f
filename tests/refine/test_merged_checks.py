"""A check reports the same things after its entry is merged or compressed as before."""

import itertools

import pytest

from tests.support.refine import apply, errors

CODE = "sys.exit(1)\ntime.sleep(1)\n"
SCOPES = [None, ["lib/**"], ["tests/**", "!tests/slow/**"], ["*.{py,pyi}", "!lib/**"]]
BLOCKS = {
    "plain": "```yaml gitmem-check\nforbid: {0}\nfails: {0}\n```",
    "in a list": "- So:\n  ```yaml gitmem-check\n  # Why\n  forbid: {0}\n  fails: {0}\n  ```",
    "quoted": "> ~~~gitmem-check\n> ---\n> forbid: {0}\n> fails: {0}\n> ~~~",
    "json": '```gitmem-check\n{{"forbid": "{0}", "fails": "{0}"}}\n```',
    "own scope": "```yaml gitmem-check\nforbid: {0}\nfails: {0}\nin: app.py\n```",
}
MERGE = {"entry": "b", "action": "merge", "into": "a"}
COMPRESS = {"entries": ["a", "b"], "action": "compress", "type": "maxim", "title": "Both"}


@pytest.fixture(autouse=True)
def code(project):
    paths = ("app.py", "lib/a.py", "tests/a.py", "tests/slow/a.py")
    project.commit(files=dict.fromkeys(paths, CODE))


def rule(project, name, word, applies, block="plain"):
    body = f"Because of {name}.\n\n{BLOCKS[block].format(word)}"
    return project.entry(name, body, applies=applies)


def reported(project):
    found = project.mem("check", "--all", "--format", "json").json["findings"]
    assert found and not errors(project)
    return {(each["path"], each["line"], each["severity"]) for each in found}


@pytest.mark.parametrize(("ours", "theirs"), list(itertools.permutations(SCOPES, 2)))
def test_each_check_keeps_its_scope(project, ours, theirs):
    rule(project, "maxims/a", "exit", ours)
    rule(project, "maxims/b", "sleep", theirs)
    before = reported(project)
    apply(project, MERGE)
    assert reported(project) == before


def test_a_waiver_that_names_the_merged_entry_still_holds(project):
    rule(project, "maxims/a", "exit", ["lib/**"])
    rule(project, "maxims/b", "sleep", ["lib/**"])
    project.commit(files={"lib/b.py": "time.sleep(1)  # gitmem-allow: maxims/b -- it polls\n"})
    before = reported(project)
    assert "lib/b.py" not in {path for path, *_ in before}
    assert apply(project, MERGE).err == ""
    assert reported(project) == before


@pytest.mark.parametrize("block", BLOCKS)
def test_however_its_block_is_written(project, block):
    path = rule(project, "maxims/a", "exit", ["lib/**"], block)
    project.write(path, project.read(path).replace("\n", "\r\n"))
    rule(project, "decisions/b", "sleep", ["tests/**"], block)
    before = reported(project)
    assert {severity for *_, severity in before} == {"error", "warning"}
    apply(project, MERGE)
    assert reported(project) == before
    assert "\n" not in project.read(path).replace("\r\n", "")


@pytest.mark.parametrize(("theirs", "blocks"), [(["lib/**"], 1), (["tests/**"], 2)])
def test_the_same_check_is_kept_once_for_each_scope(project, theirs, blocks):
    path = rule(project, "maxims/a", "exit", ["lib/**"])
    rule(project, "maxims/b", "exit", theirs)
    before = reported(project)
    apply(project, MERGE)
    assert reported(project) == before and project.read(path).count("forbid") == blocks


@pytest.mark.parametrize("body", ["Be polite.", "Be polite.\n\n" + BLOCKS["plain"].format("exit")])
def test_compression_carries_the_checks_over(project, body):
    rule(project, "maxims/a", "exit", ["lib/**"])
    rule(project, "maxims/b", "sleep", ["tests/**"])
    before = reported(project)
    assert "is off until maxims/both is promoted" in apply(project, {**COMPRESS, "body": body}).err
    apply(project, {"entry": "both", "action": "promote"})
    assert reported(project) == before


def test_extraction_leaves_a_check_in_its_entry(project):
    rule(project, "maxims/a", "exit", ["lib/**"])
    rule(project, "maxims/b", "exit", ["tests/**"])
    before = reported(project)
    apply(project, {**COMPRESS, "body": BLOCKS["plain"].format("exit"), "keep": True})
    assert reported(project) == before


def test_rules_that_share_only_the_keys_of_their_checks_are_not_alike(project):
    project.entry("maxims/first", "Text.")
    for title, call, why in [
        ("No panic in the library", "panic", "Return errors."),
        ("Use the logger", "fmt.Println", "No terminal."),
        ("Use the clock", "time.Since", "Tests set it."),
    ]:
        check = ("--language", "go", "--pattern", f"{call}($$$)", "--fails", f"{call}(err)")
        assert project.mem("add", "maxim", title, *check, "--body", why).code == 0
    plan = project.mem("refine", "--short-term", "--format", "json").json["entries"]
    assert [each["questions"][2]["answer"] for each in plan] == ["no"] * 3
    assert project.mem("refine", "--compress", "--format", "json").json == {"candidates": []}
