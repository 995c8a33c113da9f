"""Decision records, instruction files and succession, as a search meets them."""

import shutil

import pytest

from gitmem.actions.recall import merge
from gitmem.recall import search
from gitmem.store.snapshot import Snapshot
from tests.support.memories import answers, injected, memory, refreshes  # noqa: F401

pytestmark = pytest.mark.usefixtures("refreshes")

REDIS, KAFKA, NATS = "decisions/redis", "decisions/kafka", "decisions/nats"
WHY_REDIS = "why do jobs wait in Redis?"
INSTRUCTIONS = """\
# Working here

## Migrations
Never squash Alembic migrations: replicas replay them one by one.

## Fixtures
Zeppelin fixtures are generated, so edit their template.
"""


def record(project, name, title, status, decision):
    text = f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{decision}\n"
    project.write(f"docs/adr/{name}.md", text)
    return f"docs/adr/{name}"


def both_ways(project, question):
    """What is found and what it replaces, which a prompt and a question must agree on."""
    found = [
        [(each.ref, each.replaces) for each in results]
        for results in (
            search.for_prompt(Snapshot.disk(project.repo), question).results,
            search.recall(project.repo, question).results,
        )
    ]
    assert found[0] == found[1]
    return found[0]


@pytest.fixture
def redis(project):
    project.entry(REDIS, "It is there already.", title="Jobs wait in Redis")
    assert both_ways(project, WHY_REDIS) == [(REDIS, ())]
    return project


def test_a_record_answers_where_it_is_even_without_a_store(project):
    project.entry("maxims/other")
    name = record(project, "0001-redis", "1. Jobs wait in Redis", "Accepted", "It is there.")
    assert injected(project, WHY_REDIS) == [name]
    shutil.rmtree(project.root / ".pensieve")
    (result,) = search.recall(project.repo, WHY_REDIS).results
    assert (result.kind, result.ref, result.path) == ("record", name, f"{name}.md")
    assert (result.text, result.reviewed, result.weak) == ("It is there.", True, False)


def test_a_superseded_entry_answers_with_the_end_of_its_chain(redis):
    redis.entry(KAFKA, "It keeps order.", title="Use Kafka", supersedes=[REDIS])
    assert both_ways(redis, WHY_REDIS) == [(KAFKA, (REDIS,))]
    redis.entry(NATS, "It is smaller.", title="Use NATS", supersedes=[KAFKA])
    assert both_ways(redis, WHY_REDIS) == [(NATS, (REDIS, KAFKA))]
    assert both_ways(redis, "why NATS?") == [(NATS, (KAFKA,))]


def test_an_entry_comes_back_when_its_successor_goes(redis):
    path = redis.entry(KAFKA, title="Use Kafka", supersedes=[REDIS])
    assert both_ways(redis, WHY_REDIS) == [(KAFKA, (REDIS,))]
    (redis.root / path).unlink()
    assert both_ways(redis, WHY_REDIS) == [(REDIS, ())]


def test_a_draft_has_replaced_nothing_yet(redis):
    redis.entry(f"short-term/{KAFKA}", title="Use Kafka", supersedes=[REDIS])
    assert both_ways(redis, WHY_REDIS) == [(REDIS, ())]


def test_a_successor_that_matches_too_is_listed_once(redis):
    redis.entry(KAFKA, "Redis lost jobs.", title="Jobs wait in Kafka", supersedes=[REDIS])
    assert both_ways(redis, WHY_REDIS) == [(KAFKA, (REDIS,))]


def test_a_superseded_record_answers_with_its_successor(project):
    status = "Superseded by [2](0002-kafka.md)"
    old = record(project, "0001-redis", "Jobs wait in Redis", status, "It is there.")
    new = record(project, "0002-kafka", "Use Kafka", "Accepted", "It keeps order.")
    assert both_ways(project, WHY_REDIS) == [(new, (old,))]
    project.entry(NATS, title="Use NATS", supersedes=[new])
    assert both_ways(project, WHY_REDIS) == [(NATS, (old, new))]


def test_a_rejected_record_never_answers(project):
    record(project, "0001-redis", "Jobs wait in Redis", "Rejected", "It is there.")
    assert both_ways(project, WHY_REDIS) == []


def test_the_servers_copy_of_a_retired_entry_gives_way_to_its_successor(redis):
    redis.entry(KAFKA, "It keeps order.", title="Use Kafka", supersedes=[REDIS])
    (result,) = merge([], [memory("Jobs wait in Redis", entry=REDIS)], repo=redis.repo)
    assert (result.ref, result.replaces) == (KAFKA, (REDIS,))


def test_an_instruction_file_answers_with_one_section(project):
    project.write("AGENTS.md", INSTRUCTIONS)
    project.write("CLAUDE.md", INSTRUCTIONS)
    (result,) = search.recall(project.repo, "may I squash the Alembic migrations?").results
    assert (result.kind, result.title, result.place) == (
        "instructions",
        "Migrations",
        "AGENTS.md:3",
    )
    assert result.text.startswith("Never squash")


def test_a_host_is_not_given_what_it_loads_itself(project):
    project.write("api/AGENTS.md", INSTRUCTIONS)
    prompt = "squash the Alembic migrations"
    assert injected(project, prompt) == ["api/AGENTS"]
    assert injected(project, prompt, loads=lambda entry: entry.path == "api/AGENTS.md") == []


def test_records_that_the_team_turns_off_leave_the_index(project):
    name = record(project, "0001-redis", "Jobs wait in Redis", "Accepted", "It is there.")
    assert injected(project, WHY_REDIS) == [name]
    project.write(".pensieve/config.toml", "[records]\npaths = []\n")
    assert injected(project, WHY_REDIS) == answers(project, WHY_REDIS) == []


def test_a_design_page_is_found_below_the_entries_and_only_when_asked(project):
    page = "# Design\n\n## Parsing\n\nOne pass.\n\n## Queue\n\nA lease on the job queue expires.\n"
    for path in ("ARCHITECTURE.md", "docs/guide.md", "docs/design/archive/a.md"):
        project.write(path, page.replace("expires", f"expires in {path}"))
    project.write("docs/design/old.md", page.replace("\n", "\n\nStatus: rejected\n", 1))
    project.entry("knowledge/jobs/content", "A worker holds a lease on the job queue.")
    question = "when does a lease on the job queue expire?"

    def found():
        results = project.mem("recall", "--deep", "--format=json", question).json["results"]
        return [(each["kind"], each["path"], each["line"]) for each in results]

    entry = ("entry", ".pensieve/knowledge/jobs/content.md", 0)
    assert found() == [entry, ("page", "ARCHITECTURE.md", 7)]
    assert "page" not in [
        each.kind for each in search.for_prompt(Snapshot.disk(project.repo), question).results
    ]
    assert project.store.records == {}
    (project.root / "ARCHITECTURE.md").unlink()
    assert found() == [entry]
