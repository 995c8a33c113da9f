import pytest

from gitmem import lint
from gitmem.lint.rules import RULES, SUMMARIES
from gitmem.store.store import Store
from tests.support.project import entry_text

A, B = "maxims/a", "maxims/b"
PIPELINE = "pipelines/run-when-a"
STEPS = "[[pipelines/a]]\n## Signal Rules\n## Task Blueprint\n## Failure Fallback"
CASES = [
    ("broken-link", {A: entry_text(A, "[[nothing]]")}, "leads nowhere"),
    (
        "broken-link",
        {A: entry_text(A, "[[retry-polcy]]"), "maxims/retry-policy": entry_text(B)},
        "did you mean [[maxims/retry-policy]]?",
    ),
    (
        "ambiguous-link",
        {A: entry_text(A, "[[same]]", id="same"), B: entry_text(B, id="same")},
        "could mean maxims/a or maxims/b",
    ),
    ("missing-heading", {A: entry_text(A, "## Limits\n[[#Limit]]")}, "did you mean #Limits?"),
    ("missing-heading", {A: entry_text(A, "```\n# Code\n```\n[[a#Code]]")}, "no heading #Code"),
    ("missing-heading", {A: entry_text(A, "<!--\n## Old\n-->\n[[#Old]]")}, "no heading #Old"),
    ("missing-heading", {A: entry_text(A, "`<a id=x>` [[#x]]")}, "no heading #x"),
    ("missing-heading", {A: entry_text(A, "[[#F#]]")}, "no heading #F#"),
    ("short-term-link", {A: entry_text(A, "[[short-term/maxims/a]]")}, "write [[maxims/a]]"),
    ("duplicate-entry", {A: entry_text(A, "[[a]]"), f"short-term/{A}": entry_text(A)}, "same name"),
    ("duplicate-entry", {A: entry_text(A), "maxims/A": entry_text(A)}, "but for case"),
    ("secret", {A: entry_text(A, f"password={'hunter'}2 or password=[REDACTED]")}, "revoke it"),
    ("no-links", {"decisions/a": entry_text("decisions/a")}, "links to nothing"),
    ("unknown-predecessor", {A: entry_text(A, supersedes=["gone"])}, "gone, which does not exist"),
    ("broken-link", {A: entry_text(A, "Supersedes: [[gone]]")}, "leads nowhere"),
    ("succession-cycle", {A: entry_text(A, supersedes=["a"])}, "maxims/a supersedes maxims/a"),
    ("invalid-glob", {A: entry_text(A, applies=["src/**", "[z-a]"])}, "[z-a] is not a glob"),
    ("front-matter", {A: "# A\n"}, "no front matter"),
    ("front-matter", {A: "---\nid: a\n"}, "never closed"),
    ("front-matter", {A: entry_text(A, created=None, tags=None)}, "lacks created, tags"),
    ("front-matter", {A: entry_text(A, status="done")}, "use draft, active or archived"),
    ("front-matter", {A: entry_text(A, id="")}, "id is empty"),
    ("front-matter-style", {A: entry_text(A, id="A_b")}, "lower-case"),
    ("front-matter-style", {A: entry_text(A, type="Maxims")}, "as maxim"),
    ("front-matter-style", {A: entry_text(A, tags="x, y")}, "[x, y]"),
    ("front-matter-style", {A: "# A\n\n" + entry_text(A)}, "line 1"),
    ("misspelled-key", {A: entry_text(A, superseded_by="b")}, "give the newer entry `supersedes`"),
    ("invalid-glob", {A: entry_text(A, applies=["src\\api"])}, "has a backslash for a slash"),
    ("invalid-glob", {A: entry_text(A, applies=["src/** lib/**"])}, "is several globs"),
    ("invalid-glob", {A: entry_text(A, applies=["src/*; lib/*"])}, "is several globs"),
    ("invalid-glob", {A: entry_text(A, applies=["`src/**`"])}, "is in backticks"),
    ("misspelled-key", {A: entry_text(A, applies_to=["src/**"])}, "did you mean applies?"),
    ("invalid-check", {A: entry_text(A, "```yaml gitmem-check\nforbid: x\n```")}, "needs `fails`"),
    (
        "check-matches-nothing",
        {A: entry_text(A, "```yaml gitmem-check\nfrozen: [gone/**]\n```")},
        "gone/**",
    ),
    ("invalid-date", {A: entry_text(A, created="05/03/2026")}, "2026-03-05 or 2026-05-03"),
    ("date-format", {A: entry_text(A, updated="2026/3/5")}, "as 2026-03-05"),
    ("title-mismatch", {A: entry_text(A).replace("# A", "# B")}, 'says "B", but the title'),
    (
        "pipeline-sections",
        {PIPELINE: entry_text(PIPELINE, "[[run-when-a]]\n## Task 1\n<!--\n## Signal Rules\n-->")},
        "lacks ## Signal Rules, ## Failure Fallback",
    ),
    ("type-mismatch", {A: entry_text(A, type="decision")}, "the file is in maxims/"),
    ("pipeline-name", {"pipelines/a": entry_text("pipelines/a", STEPS)}, "run-when-"),
    (
        "conflict-marker",
        {A: entry_text(A, "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other")},
        "conflict marker",
    ),
    ("edited-pack", {f"packs/org/{A}": entry_text(A)}, "pack.json"),
    ("unreadable-entry", {A: "\0\1\2", B: entry_text(B, "[[a#x]]")}, "binary"),
    ("unreadable-entry", {A: "x" * 2**20 + "x"}, "limit of 1 MB"),
]


def check(texts, disabled=()):
    contents = {f".pensieve/{name}.md": text.encode() for name, text in texts.items()}
    store = Store([], lambda path: b"", list).changed(contents)
    return lint.describe(store, lint.hits(store, [r for r in RULES if r.name not in disabled]))


@pytest.mark.parametrize(("rule", "texts", "message"), CASES, ids=[case[0] for case in CASES])
def test_each_fault_is_reported_once_and_can_be_switched_off(rule, texts, message):
    (finding,) = check(texts)
    assert finding.rule == rule
    assert message in finding.message
    assert check(texts, disabled=[rule]) == []


def test_every_rule_has_a_case():
    assert {case[0] for case in CASES} == set(SUMMARIES)


@pytest.mark.parametrize(
    "body",
    [
        "## Why `not` Redis?\n[[#why-not-redis]] [[a#Why not Redis?]] [[#why%20not%20redis-1]]",
        "## C#\n## C# tips\n[[#C#]] [[#C# tips]]",
        "## Limits {#own}\n<a id='x'></a> <h2>Raw</h2>\n[[#own]] [[#Limits]] [[#x]] [[#raw]]",
        "## The [guide](https://example.com) <!-- old -->\n[[#the-guide]]",
        "[[a#^paragraph]] [[a#A#A]]",
        "Title\n=======\n\n```\n<<<<<<< HEAD\n```",
        "[[gone]] <!-- gitmem-disable-line -->",
        "[[gone]] <!-- gitmem-disable-line Broken-Link -->",
        "<!-- gitmem-disable-next-line broken-link, no-links -->\n[[gone]]",
    ],
)
def test_no_false_alarm(body):
    assert check({A: entry_text(A, body)}) == []


def test_a_comment_mutes_only_its_rule_on_its_line():
    body = "[[x]] <!-- gitmem-disable-line no-links -->\n[[y]]"
    assert [finding.line for finding in check({A: entry_text(A, body)})] == [13, 14]


def test_a_front_matter_line_can_be_muted():
    text = entry_text(A, status="done")
    assert check({A: text})[0].line == 5
    assert check({A: text.replace("done", "done # gitmem-disable-line")}) == []


def test_what_a_decision_supersedes_is_a_link():
    new = entry_text("decisions/b", supersedes=[A])
    assert check({A: entry_text(A), "decisions/b": new}) == []


def test_a_draft_needs_no_link_yet():
    assert check({"short-term/decisions/a": entry_text("short-term/decisions/a")}) == []


@pytest.mark.parametrize(
    ("heading", "differs"),
    [
        ("# Use `retry` once.", False),
        ("# use **retry** once {#id}", False),
        ("# ADR-7: Use retry once", False),
        ("Use retry once\n===", False),
        ("## Context\n# Another top heading", False),
        ("", False),
        ("# Use retry once, except on writes", True),
        ("Never retry\n===", True),
    ],
)
def test_a_heading_differs_from_the_title_only_by_its_words(heading, differs):
    text = entry_text(A, title="Use retry once").replace("# Use retry once", heading)
    assert [finding.rule for finding in check({A: text})] == ["title-mismatch"] * differs


def test_a_pipeline_may_name_its_sections_in_chinese():
    body = "[[run-when-a]]\n## 信号判断规则\n## 任务蓝图\n## 失败回退"
    assert check({PIPELINE: entry_text(PIPELINE, body)}) == []
