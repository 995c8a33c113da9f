import json
import posixpath
import random
import re

import pytest

from gitmem.store import layout
from tests.support.refine import errors, files_of

SLUGS = ("pool", "cache", "retry", "lock", "queue", "index")
ACTIONS = ("add", "add", "promote", "merge", "delete", "mv", "retype", "compress", *["undo"] * 2)


def spellings(entry):
    slug = layout.slug_of(entry.name)
    return [entry.name, slug, f"{entry.name}.md", f".pensieve/{entry.name}", entry.name.upper()]


def add(project, store, chance, serial):
    layer, slug = (
        chance.choice(["maxims/{}", "knowledge/{}/content"]),
        f"{chance.choice(SLUGS)}{serial}",
    )
    name = chance.choice(["", "short-term/"]) + layer.format(slug)
    rows = [f"Fact number {serial} holds.", "", "## Detail", f"Detail {serial}."]
    for target in chance.sample(list(store), min(3, len(store))):
        said = chance.choice([s for s in spellings(target) if store.resolve(s) == (target.path,)])
        link = f"[[{said}{chance.choice(['', '|alias', '#' + target.title])}]]"
        rows.append(chance.choice(["- Related: {}", "As {} says, twice: {}."]).replace("{}", link))
        if chance.random() < 0.3:
            relative = posixpath.relpath(target.path, posixpath.dirname(f".pensieve/{name}"))
            rows.append(f"Read [this]({relative}).")
    path = project.entry(name, "\n".join(rows))
    if chance.random() < 0.3:
        project.write(path, project.read(path).replace("\n", "\r\n"))
    if "knowledge" in name and chance.random() < 0.5:
        project.write(path.replace("content.md", "source/log.txt"), f"log {serial}")


def command(action, store, chance):
    first, second = (entry.path for entry in chance.sample(list(store), 2))
    if action == "mv":
        new = chance.choice(["{}", "maxims/{}", "knowledge/{}"]).format(chance.choice(SLUGS))
        return ("mv", first, new), ""
    verdict = {"entry": first, "action": action, "into": second, "entries": [first, second]}
    verdict |= {"type": chance.choice(list(layout.FOLDERS)), "title": chance.choice(SLUGS)}
    verdict |= {"body": "The general case.", "keep": chance.random() < 0.5}
    return ("refine", "--apply", "-"), json.dumps({"verdicts": [verdict]})


def edges(store):
    """Which facts link to which, since a fact's sentence follows its entry through any rename."""

    def facts(entry):
        return [line for line in store.text(entry).split("\n") if line.startswith("Fact number")]

    return {
        (fact, other)
        for entry in store
        for target in [entry, *(store.target(entry, link) for link in entry.links)]
        for fact in facts(entry)
        for other in facts(target)
    }


def dead_file_links(project):
    store = project.store
    return [
        (entry.path, target)
        for entry in store
        for target in re.findall(r"\]\((.*?)\)", store.text(entry))
        if not ((project.root / entry.path).parent / target).exists()
    ]


@pytest.mark.parametrize("seed", range(3))
def test_random_runs_break_no_link_and_undo_restores_the_bytes(project, seed):
    chance, history, succeeded = random.Random(seed), [], 0
    project.entry("maxims/first", "Text.")
    for serial in range(36):
        store, before = project.store, files_of(project)
        action = chance.choice(ACTIONS) if len(store) > 3 else "add"
        if action == "add":
            add(project, store, chance, serial)
            added = {path: data for path, data in files_of(project).items() if path not in before}
            history = [snapshot | added for snapshot in history]
        elif action == "undo" and history:
            result = project.mem("refine", "--undo")
            assert not result.code or "which was written since" in result.err
            assert files_of(project) == (before if result.code else history.pop())
        elif action != "undo":
            linked = edges(store)
            args, stdin = command(action, store, chance)
            result = project.mem(*args, stdin=stdin)
            if result.code:
                assert "already" in result.err or "pipeline is named" in result.err
                assert files_of(project) == before
            elif files_of(project) != before:
                if chance.random() < 0.3:
                    assert project.mem("refine", "--undo").code == 0
                    assert files_of(project) == before
                else:
                    history.append(before)
                succeeded += 1
            if action not in ("delete", "compress"):
                assert linked <= edges(project.store)
        assert not errors(project) and not dead_file_links(project)
    assert succeeded > 5
