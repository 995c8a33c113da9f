import os

import pytest

from gitmem.store.snapshot import Snapshot


@pytest.fixture(autouse=True)
def store(project):
    project.entry("maxims/base")


def scopes(project, pages):
    """The scope of each instruction file, which is the same on disk, in the index and in HEAD."""
    for path, text in pages.items():
        project.write(path, text)
    project.commit()
    records = project.store.records
    for snapshot in (Snapshot.index(project.repo), Snapshot.head(project.repo)):
        assert snapshot.store.records == records
    return {path: each.applies for path, each in records.items() if each.origin == "instructions"}


def test_imports_are_followed_all_the_way_and_links_one_step(project):
    pages = {
        "CLAUDE.md": "@docs/rules.md\n",
        "docs/rules.md": "See @deep/api.md, and [style](my%20style.md#names).\n",
        "docs/deep/api.md": "Use cursors. @../rules.md\nRead `docs/tests.rst` first.\n",
        "docs/my style.md": "Use tabs. See [more](more.md).\n",
        "docs/tests.rst": "Test it.\n",
        ".github/CONTRIBUTING.md": "Sign off. See [more](../docs/more.md).\n",
    }
    found = scopes(project, {**pages, "docs/more.md": "More.\n"})
    assert found == {path: [] for path in pages if path != "CLAUDE.md"}


def test_what_is_not_a_pointer_to_rules_is_not_followed(project):
    text = (
        "Update [the log](CHANGELOG.md) and `README.md`. Write `@a.md` to import.\n"
        "<!-- @b.md -->\n```\n@c.md\n```\n[x](https://x.test/d.md) [y](vendor/e.md) @../f.md\n"
        "[old](.github/instructions/g.off.md) and [why](adr/0001-h.md), [gone](gone.md)\n"
    )
    others = "CHANGELOG README a b c d vendor/e f .github/instructions/g.off adr/0001-h"
    pages = {f"{name}.md": "Words.\n" for name in others.split()}
    assert scopes(project, {"AGENTS.md": text, **pages}) == {"AGENTS.md": []}
    assert project.store.records["adr/0001-h.md"].origin == "record"


def test_an_imported_page_that_is_numbered_like_a_record(project):
    pages = {"CLAUDE.md": "@rules/001-style.md\n", "rules/001-style.md": "Use tabs.\n"}
    assert scopes(project, pages) == {"rules/001-style.md": []}


def test_a_page_has_the_scope_of_all_that_point_to_it(project):
    pages = dict.fromkeys(["docs/ui.md", "docs/all.md"], "Words.\n")
    pages["AGENTS.md"] = "See [all](docs/all.md).\n"
    pages["web/AGENTS.md"] = "See [ui](../docs/ui.md) and [all](/docs/all.md).\n"
    pages["app/CLAUDE.md"] = "@../docs/ui.md\n"
    found = scopes(project, pages)
    assert (found["docs/ui.md"], found["docs/all.md"]) == (["app/**", "web/**"], [])


def test_a_rule_that_is_switched_off_is_not_read(project):
    pages = {
        ".github/instructions/old.excluded.md": "---\napplyTo: src/**\n---\nUse callbacks.\n",
        "web/.cursor/rules/manual.mdc": "---\nglobs:\nalwaysApply: false\n---\nRelease.\n",
        "web/.cursor/rules/asked.mdc": "---\ndescription: CSS\nalwaysApply: false\n---\nNest.\n",
        "AGENTS.md": "Use tabs. <!-- Use spaces.\n```\nold\n```\n--> Wrap.\n```\n<!-- x -->\n```\n",
    }
    assert scopes(project, pages) == {"AGENTS.md": [], "web/.cursor/rules/asked.mdc": []}
    text = project.store.text(project.store.records["AGENTS.md"])
    assert text.split() == ["Use", "tabs.", "Wrap.", "```", "<!--", "x", "-->", "```"]
    assert text.count("\n") == pages["AGENTS.md"].count("\n")


def test_globs_that_are_quoted_one_by_one(project):
    path = ".github/instructions/a.instructions.md"
    text = "---\napplyTo: \"**/*.{c,h}\", 'web/**'\n---\nWords.\n"
    assert scopes(project, {path: text}) == {path: ["**/*.{c,h}", "web/**"]}


@pytest.mark.parametrize("symlink", [".claude/rules", ".claude/rules/shared"])
def test_rules_in_a_symlinked_folder(project, symlink):
    place = project.root / symlink
    place.parent.mkdir(parents=True)
    os.symlink(os.path.relpath(project.root / "team", place.parent), place)
    pages = {"team/db.md": "---\npaths: [src/**]\n---\nWords.\n"}
    assert scopes(project, pages) == {"team/db.md": ["src/**"]}


def test_verify_reports_an_import_that_was_deleted(project):
    scopes(
        project, {"CLAUDE.md": "- Branches: @docs/branches.md\n", "docs/branches.md": "Rebase.\n"}
    )
    os.remove(project.root / "docs/branches.md")
    project.commit()
    assert "`docs/branches.md` was deleted" in project.mem("verify").text
