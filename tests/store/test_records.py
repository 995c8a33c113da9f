import os
import random

import pytest

from gitmem.markdown import sections
from gitmem.store.entry import RECORD
from gitmem.store.records import connected, discover, parse, text_of
from gitmem.store.snapshot import Snapshot

BODY = "\n## Context\n\nThings were slow.\n\n## Decision\n\nWe cache.\n"


@pytest.fixture(autouse=True)
def store(project):
    project.entry("maxims/base")


def record(text, path="docs/adr/0002-cache.md"):
    return parse(path, text.encode(), RECORD)


def found(project):
    return {each.path: each.origin for each in project.store.records.values()}


def successions(texts):
    """Pairs of an old record and its successor, by number."""
    records = connected([record(text, path) for path, text in texts.items()])
    pairs = {(old, each.path) for each in records for old in each.supersedes}
    pairs |= {(each.path, new) for each in records for new in each.fields["superseded_by"]}
    return {tuple(discover.numbered(discover.stem_of(path))[0] for path in pair) for pair in pairs}


RECORDS = [
    "adr/0001-a.md",
    "ADR/0000-use records.md",
    "doc/adr/20240102-a.markdown",
    "docs/decisions/0007-use-a-template-engine.rst",
    "docs/architecture-decisions/012_a/README.md",
    "architecture-decision-records/db/PROJ-ADR-Db-0001-a.md",
    "modules/dev/pages/adr/deprecated/ADR001-a_b.adoc",
    "modules/dev/pages/adr/drafts/ADRx-a.adoc",
    "docs/architecture/adr-040-a.md",
    "notes/why/0003-a.md",
    "pkg/log/20240102-use-a.md",
]
OTHERS = [
    "adr/README.md",
    "adr/template.md",
    "adr/0000-adr-template.md",
    "adr/NNNN-title.md",
    "adr/adr-guidelines.md",
    "adr/assets/0001-figure.md",
    "docs/decisions/index.rst",
    "modules/dev/pages/adr/drafts/_template.adoc",
    "modules/dev/partials/adr-nav.adoc",
    "docs/decision-trees/pruning.md",
    "blog/2024-01-02-a.md",
    "vendor/lib/adr/0001-a.md",
    "vendor/lib/AGENTS.md",
    "tests/project/docs/adr/0001-a.md",
    "site/versioned_docs/v1/adr/0001-a.md",
    "docs/caching/README.md",
    "diagrams/ADR-0001/README.md",
]


def test_records_are_found_where_teams_keep_them_and_nothing_else_is(project):
    project.write(".adr-dir", "notes/why\r\n")
    project.write(".log4brains.yml", "project:\n  packages:\n    - adrFolder: ./pkg/log # here\n")
    for path in RECORDS:
        project.write(path, "No status, and no heading.\n")
    for path in OTHERS:
        project.write(path, f"# A\n\nStatus: accepted\n{BODY}")
    assert found(project) == dict.fromkeys(RECORDS, "record")
    project.commit()
    for store in (Snapshot.index(project.repo).store, Snapshot.commit(project.repo, "HEAD").store):
        assert store.records == project.store.records


def test_a_file_whose_path_does_not_tell_is_judged_by_its_text(project):
    for path in ("adr/0001-a.md", "adr/use-b.md", "docs/design/004-c.md"):
        project.write(path, f"# A\n\nStatus: accepted\n{BODY}")
    project.write("adr/onboarding.md", "# Onboarding\n\nRead these first.\n")
    project.write("docs/tutorial/001-start.md", "# Start\n\nStatus: draft\n")
    assert sorted(found(project)) == ["adr/0001-a.md", "adr/use-b.md", "docs/design/004-c.md"]


def test_a_doubtful_file_is_a_record_among_plain_ones(project):
    for path in ("std/scs-001-a.md", "std/scs-002-b.md", "decisions/cache/README.md"):
        project.write(path, f"# A\n\nStatus: accepted\n{BODY}")
    for path in ("std/scs-003-c.md", "decisions/web/README.md"):
        project.write(path, "# C\n\nStatus: accepted\n")
    expected = ["std/scs-001-a.md", "std/scs-002-b.md", "std/scs-003-c.md"]
    assert sorted(found(project)) == ["decisions/cache/README.md", *expected]


def test_a_page_that_only_includes_a_record_is_not_another(project):
    project.write("lib/adr/0001-a.rst", "A\n===\n\n.. include:: meta.rst\n\nWe cache.\n")
    project.write("docs/adr/0001-a.rst", ".. include:: ../../lib/adr/0001-a.rst\n")
    project.write("site/adr/0001-a.md", '# A\n\n--8<-- "lib/adr/0001-a.md"\n')
    project.write("site/adr/0002-b.md", "# What to include\n")
    assert sorted(found(project)) == ["lib/adr/0001-a.rst", "site/adr/0002-b.md"]


@pytest.mark.parametrize(
    ("folder", "status", "standing"),
    [
        ("_superseded", "Status: accepted", "retired"),
        ("archive", "", "retired"),
        ("drafts", "", "proposed"),
        ("drafts", "Status: accepted", "live"),
    ],
)
def test_a_folder_that_names_a_status(folder, status, standing):
    assert record(f"# T\n\n{status}\n{BODY}", f"adr/{folder}/0001-a.md").own_standing == standing


@pytest.mark.parametrize(
    ("path", "head", "title", "date"),
    [
        ("2020_03_04_use_a_cache.md", "# Title", "Use a cache", "2020-03-04"),
        ("20200304-a-b.md", "# Hub - Architecture Decision Record", "A b", "2020-03-04"),
        ("2020-03-04_007-use-a-cache.md", "# Motivation", "Use a cache", "2020-03-04"),
        (
            "7-x.md",
            "# Architecture Decision Record: Cache\n\nFecha: 2020-03-04",
            "Cache",
            "2020-03-04",
        ),
        ("7-x.md", '+++\ntitle = "Cache"\n[extra]\ndate = 2020-03-04\n+++', "Cache", "2020-03-04"),
        ("7-x.adoc", "= ADR 7 - Cache\n:adr_date: 2020-03-04", "Cache", "2020-03-04"),
    ],
)
def test_title_and_date(path, head, title, date):
    entry = record(f"{head}\n{BODY}", f"adr/{path}")
    assert (entry.title, str(entry.created)) == (title, date)


@pytest.mark.parametrize(
    ("setting", "paths"),
    [('["rfcs", "AGENTS.md"]', ["AGENTS.md", "rfcs/caching.md"]), ("[]", [])],
)
def test_the_setting_replaces_discovery(project, setting, paths):
    for path in ("adr/0001-a.md", "rfcs/caching.md", "rfcs/README.md", "AGENTS.md", "CLAUDE.md"):
        project.write(path, "Words.\n")
    project.write(".pensieve/config.toml", f"[records]\npaths = {setting}\n")
    assert sorted(found(project)) == paths


@pytest.mark.parametrize(
    ("head", "standing"),
    [
        ("# T\n\n## Status\n\n**Proposed** 2023-05-11", "proposed"),
        ("# T\n\n## Status: Rejected", "retired"),
        ("# T\n\n- Status: in consideration", "proposed"),
        ("# T\n\n**Status**: ⛔ Deprecated in favour of nothing", "retired"),
        ("# T\n\n**Status**\n\nUnder review", "proposed"),
        ("# T\n\nDate: 2020-01-02 | Status: draft", "proposed"),
        ("---\nstatus: 'obsolete' # since v2\n---\n# T", "retired"),
        ("---\ntitle: A: B\nstatus: pending\n---", "proposed"),
        ("---\nmetadata:\n  status: rejected\n---\n# T", "retired"),
        ("# T\n\n| | |\n|-|-|\n| Date | 2020-01-02 |\n| **Status** | **Reverted** |", "retired"),
        ("# T\n\n| Status | Draft |\n|-|-|\n| Date | 2020-01-02 |", "proposed"),
        ("# T\n\n| Date | Status | By |\n|-|-|-|\n| 2020-01-02 | Rejected | Kim |", "retired"),
        ("# T\n\n## Status\n\n- 2020-01-02 Proposed\n- 2020-02-03 Accepted", "live"),
        ("# T\n\n## Status\n\nAccepted\n\nDeprecated on 2021-01-02", "retired"),
        ("# T\n\n## Status\n\n~~Accepted~~ Superceded", "retired"),
        ("# T\n\n## Status\n\n- [ ] Rejected\n- [x] Proposed", "proposed"),
        ("# T\n\n## Status\n\nAccepted. Rejected options are listed below.", "live"),
        ("# T\n\n## Status\n\nProposed, not implemented yet.", "proposed"),
        ("# T\n\n## Status\n\nPartly superseded", "live"),
        ("# T\n\n## Status\n\nSuperseded in part by ADR-9", "live"),
        ("# T\n\n## Status\n\n{Deprecated|Proposed|Accepted}", "live"),
        ("# T\n\n## Status\n\n> It may be proposed, accepted or deprecated.\n\nDraft", "proposed"),
        ("# T\n\n## Status\n\nProvisional", "live"),
        ("# T\n\n## Status\n\nTBD", "proposed"),
        ("# T\n\n## Status\n\n<!-- Rejected -->\nAccepted", "live"),
        (
            "# T\n\n- Status: [proposed | rejected | accepted | superseded by [x](0005-x.md)]",
            "live",
        ),
        ("# T\n\n| Status | Approved |\n| Superseded by: | N/A |", "live"),
        ("# T\n\n> This decision has been superseded by\n> ADR-9.", "retired"),
        ("# T\n\n```yaml\nstatus: rejected\n```\n\n## API\n\nstatus: draft", "live"),
        (f"# T\n{BODY}\n### Status\n\nPending until the pod starts.", "live"),
        (f"# T\n{BODY}\n## Status\n\nPending.", "proposed"),
        ("# T\n\n## Current state\n\nDeprecated since v2, the old API lingers.", "live"),
        ("# [DEPRECATED] T\n\nStatus: accepted", "retired"),
        ("# Remove the (deprecated) v1 API\n\nStatus: accepted", "live"),
        ("# ADR-2 (deprecated) Use Redis\n\nStatus: accepted", "retired"),
        ("# T\n\nStatus: superseded by ADR-9 §2", "retired"),
        ("# T\n\n| Date | Status |\n|-|-|\n| 2020 | Accepted |\n| 2021 | Deprecated |", "retired"),
        ("# T\n\n| Status | On |\n|-|-|\n| Proposed | 2020 |\n| Accepted | 2021 |", "live"),
        ("# T\n\nStatus: accepted\n## Links\n* Superseded by [ADR-0005](0005-example.md)", "live"),
        ("# Drop deprecated flags (draft mode too)", "live"),
        ("# T\n\n> **Warning:** This ADR is obsolete.\n\n## Status\n\nAccepted", "retired"),
        ("---\nadr_status: outdated\n---\n# T", "retired"),
        ("# T\n\n## Status\n\nAccepted\n\nSuperseded by: N/A", "live"),
        ("# T\n\n## Status\n\nAccepted\n\n- **Superseded by:** —\n- Deprecated: no", "live"),
        ("# T\n\n## Status\n\nProposed\n\nSuperseded by:", "proposed"),
        ("# T\n\n## Status\n\nAccepted\n\nSuperseded by: TBD (see ADR-3)", "live"),
        ("# T\n\n## Status\n\nRejected: not worth the cost", "retired"),
        ("# T\n\n## Status\n\nAccepted (deprecated)", "retired"),
        ("# T\n\n## Status - Rejected", "retired"),
        ('# T\n\n## Status\n\n:hourglass: <span class="a">Proposed</span>', "proposed"),
        ("# T\n\n<table><tr><th>Status</th><td>Rejected</td></tr></table>", "retired"),
        ("# T\n\nBy: Kim<br>**Decision status:**&nbsp;Draft<br>Team: web", "proposed"),
        ("# T\n\n**Date:** 2020-01-02 **Status:** Rejected", "retired"),
        ("# ADR 2\n\n## Use a cache\n\n* Status: Rejected", "retired"),
        ("# T\n\nStatus: awaiting approval", "proposed"),
        ("# T\n\n## État\n\nProposée", "proposed"),
        ("# T\n\n**Estado:** Rechazado — demasiado caro", "retired"),
        ("# T\n\n- Status: Proposto | Aceito | Rejeitado", "live"),
        ("# T\n\n## Status\n\nTeilweise ersetzt durch ADR-3", "live"),
        ("# T\n\n- 状态：已废弃", "retired"),
        ("# T\n\n## ステータス\n\n提案中", "proposed"),
        ("# T\n\nСтатус: отклонено", "retired"),
    ],
)
def test_a_status_in_markdown(head, standing):
    assert record(f"{head}\n{BODY}").own_standing == standing


def test_a_summary_stops_before_a_table():
    text = "# T\n\n## Decision\n\nWe cap sizes:\n\n| Kind | Cap |\n|-|-|\n| Blob | 2 |\n"
    assert sections.summary(text) == "We cap sizes:"


@pytest.mark.parametrize("mark", ["[[_TOC_]]", "[[toc]]", "[TOC]"])
def test_the_mark_for_a_table_of_contents_is_no_summary_and_no_link(mark):
    text = f"# T\n\n{mark}\n\n## Context\n\nLogs differ.\n"
    assert sections.summary(text_of("adr/1-a.md", text.encode())) == "Logs differ."
    assert record(text).links == []


def test_restructured_text():
    text = (
        "=============\n2. Use ``lru``\n=============\n\n:Date: 3 May 2021\n\n"
        "Status\n------\n\n.. Accepted\n\nSuperseded by `the next one`_\n\n"
        "Decision\n--------\n\nAs in::\n\n  status: accepted\n\n.. _the next one: 0003-b.html\n"
    )
    entry = record(text, "adr/0002-a.rst")
    assert (entry.title, str(entry.created)) == ("Use `lru`", "2021-05-03")
    assert successions({"adr/0002-a.rst": text, "adr/0003-b.rst": ""}) == {("2", "3")}
    assert text_of(entry.path, text.encode()).count("\n") == text.count("\n")


def test_asciidoc():
    text = (
        "= ADR002: Cache\nKim\n:status: superseded by ADR3\n\n* Status: {status}\n"
        "* Date: 19.08.2020\n\n[[context]]\n== Context\n\n----\nSupersedes ADR4\n----\n\n"
        "== Links\n\n* Supersedes xref:adr/ADR001-z.adoc[]\n"
    )
    entry = record(text, "adr/old/ADR002-a.adoc")
    assert (entry.title, str(entry.created), entry.status) == ("Cache", "2020-08-19", "superseded")
    others = dict.fromkeys(["adr/ADR001-z.adoc", "adr/ADR003-b.adoc", "adr/ADR004-c.adoc"], "")
    assert successions({entry.path: text, **others}) == {("2", "3"), ("1", "2")}


@pytest.mark.parametrize(
    ("head", "pairs"),
    [
        ("# T\n\n## Status\n\nSuperseded by [3. New](0003-new.md)", {("2", "3")}),
        ("# T\n\n## Status\n\nAccepted\n\nDeprecated by [New](../0003-new.html#x)", {("2", "3")}),
        ("# T\n\n## Status\n\nReplaced by [ADR 9](0009-new.md)", {("2", "3")}),
        ("# T\n\n- Status: superseded by ADR-3 and ADR 0004", {("2", "3"), ("2", "4")}),
        ("# T\n\nSuperseded by [new][n]\n\n[n]: https://x.test/adr/0003-new.md", {("2", "3")}),
        ('---\nsuperseded_by: ["0003", 4]\n---\n# T', {("2", "3"), ("2", "4")}),
        ("---\nsupersedes:\n  - 0001-old.md\n---\n# T", {("1", "2")}),
        ("# T\n\n| Supersedes | [Parts of speech](0001-old.md) |", {("1", "2")}),
        (
            "# T\n\n## Status\n\nSupersedes:\n\n- [a](0001-old.md)\n- ADR-3\n\nAmends ADR-4",
            {("1", "2"), ("3", "2")},
        ),
        ("# T\n\nThis ADR supersedes what is in ADRs 1 and 3.", {("1", "2"), ("3", "2")}),
        ("# T\n\nStatus: Rejected in favour of ADR 3 (2 votes)", {("2", "3")}),
        ("# T\n\n## Supersedes\n\n* [a](0001-old.md)", {("1", "2")}),
        (f"# T\n{BODY}\nThis decision **supersedes ADR-1**, which ADR-3 cites.", {("1", "2")}),
        ("# T\n\nStatus: SUPERSEDED (2026-06-16) by ADR-3", {("2", "3")}),
        ("# T\n\nStatus: superseded on 3 May 2021 by ADR-3", {("2", "3")}),
        ("# T\n\n## Status\n\nOutdated\n\nWe now follow ADR#0003, like ADR-4.", {("2", "3")}),
        ("# T\n\n## Status\n\nDeprecated\n\nAmends ADR-1", set()),
        ("# T\n\n## Status\n\nRejected, since ADR-1 is enough", set()),
        ("# T\n\n## Decision Outcome\n\nSuperseded by [3](0003-new.md).", {("2", "3")}),
        ("# T\n\nStatus: Accepted on 2020-01-02, superseded\xa0by ADR\u20113", {("2", "3")}),
        ('# T\n\nSuperseded by [x]({{< relref "0003-new.md" >}})', {("2", "3")}),
        ('# T\n\nSuperseded by <a href="0003-new.md">this</a>', {("2", "3")}),
        ("# Cache (supersedes ADR-1)", {("1", "2")}),
        (f"# T\n{BODY}\n- We supersede [ADR 1](/adr/1) with this one.", {("1", "2")}),
        ("# T\n\nStatut : ~~Accepté~~ Remplacé par [ADR-3](0003-new.md)", {("2", "3")}),
        ("# T\n\nStatus: angenommen\n\nErsetzt: ADR-1", {("1", "2")}),
        ("# T\n\n状态：已被 [ADR 3](0003-new.md) 取代；保留", {("2", "3")}),
        ("# T\n\n状态：部分被 [ADR 3](0003-new.md) 取代", set()),
        ("# T\n\n- ステータス: 廃止（[ADR-3](0003-new.md) により置換）", {("2", "3")}),
        ("# T\n\nSupersedes ADR-1's token format. Supersedes ADR-3 only where it is slow.", set()),
        (f"# T\n{BODY}\nThis ADR in part supersedes [a](0001-old.md).", set()),
        (f"# T\n{BODY}\nThis ADR supersedes the naming section of ADR-1.", set()),
        (f"# T\n{BODY}\nThe ranges have been superseded by ADR-3. ADR-4 supersedes ADR-1.", set()),
        ("# T\n\nParts of this ADR were superseded by ADR-3.\n\nAmends ADR-1", set()),
        ("# T\n\nStatus: Accepted. Supersedes the monthly allowance in ADR 1", set()),
        ("# T\n\n- **Supersedes:** the `cells` row of [ADR-1](0001-old.md)", set()),
        ("# T\n\nStatus: Accepted (supersedes [ADR-1](0001-old.md) §4)", set()),
        ("# T\n\nSupersedes ADR-1 (Decision 3 only)", set()),
        ("# T\n\nStatus: Accepted\n\nSuperseded by ADR-3 for the mobile app only.", set()),
        ("# T\n\nSupersedes the earlier decision made in ADR-1", {("1", "2")}),
        ("# T\n\nSupersedes ADR-1 in favour of 0002-it", {("1", "2")}),
        ("# T\n\nSuperseded by the queue design in ADR-3", {("2", "3")}),
        ("# T\n\nSuperseded by ADR-3: replicas are read-only", {("2", "3")}),
        ("# T\n\nReplaces 3 cron jobs with one", set()),
        ("# T\n\nSupersedes: 1 and 3", {("1", "2"), ("3", "2")}),
        ("# T\n\nSupersedes: the wiki page of 3 May\n\nRelates to ADR-1", set()),
        ("# T\n\nSupersedes [ADR-1](https://x.test/other/adr/0001-theirs.md)", set()),
    ],
)
def test_what_replaced_what(head, pairs):
    others = dict.fromkeys(["adr/0001-old.md", "adr/0003-new.md", "adr/0004-too.md"], "")
    assert successions({"adr/0002-it.md": f"{head}\n{BODY}", **others}) == pairs


def test_a_number_that_repeats_means_the_nearest_record_or_none():
    texts = {"adr/a/0002-x.md": "Supersedes ADR-1", "adr/c/0003-x.md": "Supersedes ADR-1"}
    texts |= dict.fromkeys(["adr/a/0001-y.md", "adr/b/0001-z.md"], "")
    records = connected([record(text, path) for path, text in texts.items()])
    assert [each.supersedes for each in records[:2]] == [["adr/a/0001-y.md"], []]


def test_of_two_records_with_one_number_the_successor_is_the_one_that_links_back():
    texts = {"adr/0001-a.md": "Superseded by ADR-2", "adr/0002-b.md": ""}
    texts["adr/0002-c.md"] = "We undo [that](0001-a.md)."
    records = connected([record(text, path) for path, text in texts.items()])
    assert records[0].fields["superseded_by"] == ["adr/0002-c.md"]


@pytest.mark.parametrize(
    ("name", "pairs"), [("DR008", {("2", "8")}), ("dr-008", {("2", "8")}), ("RFC-008", set())]
)
def test_a_teams_own_prefix_makes_a_number(name, pairs):
    texts = {"decisions/DR002-a.md": f"Superseded by {name}", "decisions/DR008-b.md": ""}
    assert successions(texts) == pairs


def test_a_number_in_a_translated_record_means_the_record_in_its_language():
    texts = dict.fromkeys(["adr/0002-b.md", "adr/0002-b.zh-CN.md"], "Supersedes ADR-1")
    texts |= dict.fromkeys(["adr/0001-a.md", "adr/0001-a.zh-CN.md"], "")
    records = connected([record(text, path) for path, text in texts.items()])
    assert [each.supersedes for each in records[:2]] == [[path] for path in list(texts)[2:]]


def test_a_number_after_a_date():
    dated = {"adr/2020-01-02_001-a.md": "Superseded by ADR 2", "adr/2020-01-02_002-b.md": ""}
    assert successions(dated) == {("1", "2")}


@pytest.mark.parametrize(
    ("status", "standing"), [("accepted", "retired"), ("proposed", "live"), ("rejected", "live")]
)
def test_only_an_adopted_record_retires_another(project, status, standing):
    project.write("adr/0001-old.md", "# Old\n")
    project.write("adr/0002-new.md", f"# New\n\nStatus: {status}\n\nSupersedes ADR-1\n")
    store = project.store
    assert store.standing(store.records["adr/0001-old.md"]) == standing


def test_an_entry_links_to_a_record_and_supersedes_it_without_touching_it(project):
    project.write("adr/0001-old.rst", "Old\n===\n")
    project.write("adr/0002-other.md", "# Other\n\nSee [the old one](0001-old.rst).\n")
    options = ("--supersedes", "0001-old", "--link", "adr/0002-other.md", "--long-term")
    project.mem("add", "maxim", "New", *options)
    assert project.mem("lint").code == 0
    shown = project.mem("show", "0001-old.rst", "--format", "json", cwd="adr").json
    assert (shown["entry"], shown["origin"]) == ("adr/0001-old", "record")
    assert (shown["standing"], shown["superseded_by"]) == ("retired", ["maxims/new"])
    assert (shown["text"], shown["linked_from"]) == ("Old\n===\n", ["adr/0002-other"])
    before = project.snapshot()
    for words in (("mv", "0001-old", "x"), ("add", "--into", "0001-old", "--tag", "x")):
        assert "outside the store" in project.mem(*words).err
    assert project.snapshot() == before


@pytest.mark.parametrize("name", ["ADR-7", "adr 0007", "ADR007", "0007"])
def test_a_record_goes_by_its_number(project, name):
    project.write("adr/0007-cache.md", "# Cache\n")
    project.write("adr/0017-queue.md", "# Queue\n")
    store = project.store
    assert store.find(name, records=True).path == "adr/0007-cache.md"
    assert store.resolve("7") == store.resolve("adr-8") == store.resolve("adr-7-and-8") == ()
    project.write("web/adr/0007-css.md", "# CSS\n")
    assert "choose adr/0007-cache or web/adr/0007-css" in project.mem("show", name).err


def test_a_record_that_cannot_be_read_is_skipped_with_its_reason(project):
    project.write("adr/0001-bad.md", b"\0\0\0")
    project.write("adr/0002-good.md", "---\nstatus: [\n# Good\n\n[[nowhere]]\n<<<<<<< ours\n")
    result = project.mem("list", "--all")
    assert "adr/0001-bad.md: the file is binary" in result.err
    assert "adr/0002-good" in result.out
    assert "binary" in project.mem("show", "adr/0001-bad").err
    assert "adr/" not in project.mem("list").text
    assert project.mem("lint").code == 0


@pytest.mark.parametrize(
    ("path", "matter", "applies"),
    [
        ("AGENTS.md", "", []),
        ("src/api/CLAUDE.md", "", ["src/api/**"]),
        (".cursor/rules/ui.mdc", "globs: *.{ts,tsx}, web/**", ["*.{ts,tsx}", "web/**"]),
        (".cursor/rules/all.mdc", "globs: *.ts\nalwaysApply: true", []),
        ("web/.cursor/rules/ui.mdc", "globs: ['*.ts', src/*]", ["web/**/*.ts", "web/src/*"]),
        (".claude/rules/db/sql.md", 'paths:\n  - "db/**/*.sql"', ["db/**/*.sql"]),
        (".github/instructions/py.instructions.md", 'applyTo: "**/*.py,a/*"', ["**/*.py", "a/*"]),
    ],
)
def test_an_instruction_file_and_its_scope(project, path, matter, applies):
    project.write(path, f"---\n{matter}\n---\n" * bool(matter) + "Use tabs.\n")
    entry = project.store.records[path]
    assert (entry.origin, entry.applies) == ("instructions", applies)


def test_our_own_block_and_aliases_are_not_instructions(project):
    block = "<!-- gitmem:routes:start -->\nRun the pipeline.\n<!-- gitmem:routes:end -->\n"
    project.write("AGENTS.md", f"# Rules\n{block}Use tabs.\n")
    project.write("a/AGENTS.md", f"# Agents\n\n{block}")
    project.write("a/CLAUDE.md", "@AGENTS.md\n")
    os.symlink("AGENTS.md", project.root / "CLAUDE.md")
    store = project.store
    assert [store.text(each) for each in store.records.values()] == ["# Rules\n\n\n\nUse tabs.\n"]


@pytest.mark.parametrize("extension", ["md", "rst", "adoc"])
def test_no_text_makes_the_reader_fail(extension):
    pieces = [
        "\n",
        "\n\n",
        "---",
        "====",
        "# ",
        "= ",
        "Status",
        ":status:",
        "|",
        "::",
        ".. ",
        "```",
    ]
    pieces += [
        "Supersedes ",
        "superseded by ",
        "ADR-1",
        "[",
        "](",
        ")",
        "`",
        "_",
        " ",
        "-",
        "1",
    ]
    chance = random.Random(7)
    for _ in range(300):
        text = "".join(chance.choices(pieces, k=30))
        entry = connected([record(f"x{text}", f"adr/0002-a.{extension}")])[0]
        assert entry.own_standing in ("live", "proposed", "retired")


@pytest.mark.parametrize(
    ("status", "standing"),
    [
        ("Not accepted", "retired"),
        ("Canceled", "retired"),
        ("Deferred", "proposed"),
        ("**NOT APPROVED** (2024-03-01)", "retired"),
        ("This proposal was never adopted.", "retired"),
        ("No longer valid", "retired"),
        ("Nicht akzeptiert", "retired"),
        ("未采纳", "retired"),
        ("Not yet accepted", "proposed"),
        ("Not approved yet", "proposed"),
        ("Not decided", "proposed"),
        ("Proposed. Not accepted by the board.", "proposed"),
        ("Accepted. Not adopted in the old service.", "live"),
        ("No longer valid in part", "live"),
        ("Not implemented", "live"),
    ],
)
def test_a_status_that_denies_acceptance(status, standing):
    assert record(f"# T\n\n## Status\n\n{status}\n{BODY}").own_standing == standing


def standings(project, texts):
    for path, text in texts.items():
        project.write(path, text)
    store = project.store
    return [store.standing(store.records[path]) for path in texts]


@pytest.mark.parametrize(
    ("status", "standing"),
    [
        ("Work in progress", "proposed"),
        ("Ready for review", "proposed"),
        ("On hold", "live"),
        ("Won't do", "retired"),
        ("Parked until spring", "live"),
    ],
)
def test_a_record_that_nobody_accepted_retires_nothing(project, status, standing):
    new = f"# New\n\n## Status\n\n{status}\n\nSupersedes ADR-1\n"
    assert standings(project, {"adr/0001-a.md": "# A\n", "adr/0002-b.md": new}) == [
        "live",
        standing,
    ]


@pytest.mark.parametrize(
    ("badge", "standing"),
    [
        ("![](https://img.shields.io/badge/status-superseded-yellow)", "retired"),
        ("![ci](https://x.test/badge/ci-ok-red) ![x](https://x.test/badge/Draft-red)", "proposed"),
        ("[![x](https://img.shields.io/badge/Status-Under_review-red.svg)](a.md)", "proposed"),
        ('<img alt="x" src="https://x.test/static/v1?label=status&message=Rejected">', "retired"),
        ("![x](https://badgen.net/badge/status/deprecated/red)", "retired"),
        ("![x](https://img.shields.io/badge/python2-deprecated-red)", "live"),
        ("<!-- ![x](https://img.shields.io/badge/status-rejected-red) -->", "live"),
    ],
)
def test_a_status_in_a_badge(badge, standing):
    text = f"# T\n\n{badge}\n\n## Context\n\nSlow.\n"
    assert (record(text).own_standing, sections.summary(text)) == (standing, "Slow.")


def test_links_and_files_in_front_matter():
    kinds = {1: "supersedes", 3: "supersededby", 4: "amends"}
    links = "\n".join(f"- target: {target}\n  kind: {kind}" for target, kind in kinds.items())
    text = f"---\nfiles: ['src/**']\nlinks:\n{links}\n---\n"
    others = dict.fromkeys(["adr/0001-a.md", "adr/0003-c.md", "adr/0004-d.md"], "")
    assert successions({"adr/0002-b.md": text, **others}) == {("1", "2"), ("2", "3")}
    assert record(text).applies == ["src/**"]


@pytest.mark.parametrize(("name", "retired"), [("CI-001", 1), ("ADR-1", 1), ("ARCH-001", 0)])
def test_each_series_has_its_own_numbers(project, name, retired):
    texts = dict.fromkeys(["adr/ARCH-001-a.md", "adr/CI-001-b.md", "adr/ARCH-003-c.md"], "# A\n")
    texts["web/adr/CI-004-d.md"] = "# D\n"
    texts["adr/CI-002-e.md"] = f"# E\n\nSupersedes {name}, CI-003, ADR-3 and ADR-4.\n"
    assert standings(project, texts) == ["retired" if at == retired else "live" for at in range(5)]
    assert project.store.find("ci-001", records=True).field("number") == "CI-001"


def test_a_note_that_is_named_after_a_record_is_none(project):
    project.write("docs/adr/ADR-012-queue.md", "# Queue\n")
    project.write("notes/ADR-012-debate.md", "# Review of ADR-012\n")
    assert project.store.find("ADR-12", records=True).field("number") == "ADR 12"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "---\nsupersedes: [1, 2]\n---\nSupersedes:\n\n- ADR-1\n- The cache parts of ADR-2"),
        ("", "Supersedes:\n\n- ADR-2 (in part)\n- ADR-1"),
        ("", "Supersedes ADR-1. Partially supersedes [it](0002-b.md)."),
        ("", "Supersedes ADR-1. Supersedes the retry policy in ADR-2."),
        ("Status: superseded in part by ADR-3", "Supersedes ADR-1 and ADR-2"),
        (
            "---\nsuperseded_by: 3\n---\nParts of this ADR were replaced by ADR-3.",
            "Supersedes ADR-1",
        ),
    ],
)
def test_a_record_that_is_partly_replaced_stays_live(project, old, new):
    texts = {"adr/0001-a.md": BODY, "adr/0002-b.md": old + BODY, "adr/0003-c.md": new + BODY}
    assert standings(project, texts) == ["retired", "live", "live"]
    store = project.store
    _, second, third = (store.records[path] for path in texts)
    assert store.partly_replaced_by(second) == [third]
    assert "Partly replaced by adr/0003-c" in project.mem("show", "ADR-2").out


def test_search_and_why_say_that_a_record_is_partly_replaced(project):
    project.write("adr/0001-a.md", "# Zebra queues\n\n## Decision\n\nWe queue in `src/jobs.py`.")
    project.write("adr/0002-b.md", f"Partly supersedes ADR-1{BODY}")
    project.commit("Decide", {"src/jobs.py": "pass\n"})
    for command in ("recall", "zebra queues"), ("why", "src/jobs.py"):
        assert project.mem(*command).out.count("partly replaced by adr/0002-b") == 1


@pytest.mark.parametrize(
    "body",
    [
        "* Date started: 2022-11-11\n\n## Context\n\nSlow.\n\n## Decision: Cache\n\nWe cache.",
        "* Date 2023-08-15\n\n## Approvers\n\n* Kim\n\n## Context\n\nWe cache.",
        "Slow.\n\n## Decision\n\n### Terminology\n\nA hit.\n\n### Design\n\nWe cache.",
    ],
)
def test_a_summary_is_never_the_date_or_the_people(body):
    assert sections.summary(f"# T\n\n{body}\n") == "We cache."


def test_a_date_keeps_its_label():
    entry = record(f"# T\n\n\n\nDate started: 2023-03-25\nDate revised: 2023-08-29\n{BODY}")
    assert (entry.field("date_label"), str(entry.created)) == ("started", "2023-03-25")
