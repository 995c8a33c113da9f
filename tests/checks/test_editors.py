"""`check --path` and `--stdin-filename`, as an editor runs them."""

import json
import re

import pytest

from tests.conftest import CHECKOUT
from tests.support.checks import NO_PRINT, places, rule


@pytest.fixture
def edited(project):
    rule(project, "maxims/a", NO_PRINT)
    project.commit(files={"src/old.py": "print(1)\n", ".gitignore": "built.py\n"})
    project.write("src/a.py", "print(2)\n")
    project.write("src/ab/c.py", "print(3)\n")
    return project


def typed(project, path, text, *options):
    result = project.mem("check", "--format=json", "--stdin-filename", path, *options, stdin=text)
    return [f"{each['path']}:{each['line']}" for each in result.json["findings"]]


def test_only_the_named_files_and_folders_are_reported(edited):
    assert places(edited, "--path", "src/a.py", "src/old.py") == ["src/a.py:1"]
    assert places(edited, "--path", "src/ab/") == ["src/ab/c.py:1"]
    assert places(edited, "--path", ".") == ["src/a.py:1", "src/ab/c.py:1"]
    assert places(edited, "--all", "--path", "src/old.py") == ["src/old.py:1"]


def test_the_text_stands_in_for_the_file(edited):
    assert typed(edited, "src/a.py", "") == []
    assert typed(edited, "src/old.py", "print(1)\r\nprint(x)\r\n") == ["src/old.py:2"]
    assert typed(edited, "src/old.py", "\nprint(1)\n", "--all") == ["src/old.py:2"]
    assert typed(edited, "src/new/unsaved.py", "print(x)") == ["src/new/unsaved.py:1"]
    assert typed(edited, "src/built.py", "print(x)") == []
    assert edited.read("src/old.py") == "print(1)\n"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--path src/b.py", "no file or folder matches"),
        ("--path ../a.py", "outside the repository"),
        ("--stdin-filename src", "is a folder"),
        ("--staged --path src", "not go with --staged"),
    ],
)
def test_a_wrong_path_is_no_pass(edited, options, said):
    result = edited.mem("check", *options.split())
    assert (result.code, said in result.err) == (2, True)


def test_the_recipe_for_vs_code_reads_the_output(edited):
    page = (CHECKOUT / "docs/checks.md").read_text("utf-8")
    task = json.loads(re.search(r'(?ms)^\{"label".*?(?=^```)', page)[0])
    printed = edited.mem(*(each.replace("${file}", "src/a.py") for each in task["args"][1:])).out
    found = re.findall(task["problemMatcher"]["pattern"]["regexp"], printed, re.MULTILINE)
    assert found == [("src/a.py", "1", "1", "error", "Use the logger. [maxims/a]")]
