# ruff: noqa: F811
from gitmem.actions.recall import for_question, merge
from gitmem.recall.results import Reason
from tests.hindsight.test_search import result
from tests.support.fake_hindsight import hindsight  # noqa: F401
from tests.support.memories import memory

QUESTION = "why is the queue in SQLite?"
ENTRY = Reason("entry", "maxims/queue", "Queue", "Jobs wait in SQLite.", 0.9)
COMMIT = Reason("commit", "a" * 40, "Move the queue", "The broker lost jobs.", 0.5)


def test_the_two_lists_take_turns_and_linked_entries_come_last():
    linked = ENTRY._replace(ref="maxims/clock", text="Tick.", via=ENTRY.ref)
    merged = merge([ENTRY, linked, COMMIT], [memory("one"), memory("two", 0.7)])
    assert [each.ref for each in merged] == [ENTRY.ref, "one", "two", COMMIT.ref, linked.ref]
    assert [each.score for each in merged] == sorted((each.score for each in merged), reverse=True)
    assert (merged[1].kind, merged[1].reviewed) == ("hindsight", False)


def test_what_was_found_locally_is_not_repeated():
    memories = [
        memory("its mirror", entry=ENTRY.ref),
        memory("its summary", commit=COMMIT.ref),
        memory("before a rebase", commit="b" * 40, title=COMMIT.title),
        memory(ENTRY.text),
    ]
    assert merge([ENTRY, COMMIT], memories) == [ENTRY, COMMIT]


def remembered(project, question=QUESTION):
    return [each.text for each in for_question(project.repo, project.config, question).results]


def test_a_faint_memory_needs_a_shared_word(project, hindsight):
    hindsight.results = [result("Lunch is at noon", 0.31), result("SQLite locks the file", 0.31)]
    assert remembered(project) == ["SQLite locks the file"]


def test_a_high_cosine_does_not_count_where_the_reranker_has_spoken(project, hindsight):
    hindsight.results = [
        result("Lunch", 0.8, reranker=0.02),
        result("Brokers lose jobs", 0.2, reranker=0.6),
    ]
    assert remembered(project) == ["Brokers lose jobs"]


def test_chatter_and_vague_orders_get_no_memory(project, hindsight):
    hindsight.results = [result("Thanks!", 0.99)]
    assert remembered(project, "thanks") == []
    hindsight.results = [result("We ran the tests", 0.6), result("Run the tests", None)]
    assert remembered(project, "run the tests") == []


def test_the_work_tree_stands_for_the_servers_copy_of_an_entry(project):
    project.entry("maxims/current", "As it is now.")
    project.entry("maxims/retired", status="archived")
    names = ["maxims/current", "maxims/retired", "maxims/not-pulled", "../outside"]
    memories = [memory(f"As {name} was.", entry=name) for name in names]
    merged = merge([], memories, repo=project.repo)
    assert [(each.kind, each.text) for each in merged] == [
        ("entry", "As it is now."),
        ("hindsight", "As maxims/not-pulled was."),
        ("hindsight", "As ../outside was."),
    ]


def test_a_commit_loses_its_footer_and_yields_to_its_draft():
    summary = memory(f"Move the queue\n\nCommit {COMMIT.ref[:12]} by A", commit=COMMIT.ref)
    assert [each.text for each in merge([], [summary])] == ["Move the queue"]
    draft = ENTRY._replace(origin=COMMIT.ref[:12])
    assert merge([draft], [summary]) == [draft]


def test_a_commit_yields_to_its_entry_when_the_server_found_that(project):
    project.entry("maxims/queue", "Jobs wait in SQLite.", commit=COMMIT.ref[:12])
    summary, entry = memory("A summary", commit=COMMIT.ref), memory("Old", entry="maxims/queue")
    for local, memories in (([COMMIT], [entry]), ([], [summary, entry])):
        merged = merge(local, memories, repo=project.repo)
        assert [each.ref for each in merged] == ["maxims/queue"]
