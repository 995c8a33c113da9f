# ruff: noqa: F811
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.code import anchors
from gitmem.recall import search
from gitmem.store.snapshot import Snapshot
from tests.support.memories import (  # noqa: F401
    CHARGE,
    CHINESE,
    CLOCK,
    PIDFILE,
    QUEUE,
    answers,
    firm_answers,
    injected,
    refreshes,
    remembered,
)

pytestmark = pytest.mark.usefixtures("refreshes")

OFF_TOPIC = [
    "thanks",
    "run the tests",
    "run tests",
    "ok, start over",
    "好的，继续",
    "my React hook fires twice in strict mode",
    "Our Android app shows a blank map after rotation. It started on Monday, and only some users "
    "see it. The clock in the corner still ticks. Find the cause and add a test.",
]


def test_every_kind_of_word_finds_its_entry(remembered):
    expected = {
        "retried payments": CHARGE,
        "max_attempts": CHARGE,
        "attempts": CHARGE,
        "retryPayment": CHARGE,
        "src/billing/gateway.py": CHARGE,
        "缓存": CHINESE,
        "为什么启动的时候要预热？": CHINESE,
        "why did we choose SQLite?": QUEUE,
        "why is the pid file opened that way?": remembered.pidfile,
    }
    assert {question: answers(remembered, question)[0] for question in expected} == expected


def test_a_synonym_finds_the_entry(project):
    project.entry("maxims/a", title="Never delete the cache directory")
    assert answers(project, "may I remove the cache folder?") == ["maxims/a"]


def test_off_topic_text_gets_nothing(remembered):
    remembered.commit("Run the tests on every push")
    assert [text for text in OFF_TOPIC if firm_answers(remembered, text)] == []
    assert [text for text in OFF_TOPIC if injected(remembered, text)] == []


def test_the_floor_holds_in_a_large_store(remembered):
    subjects = ["map", "hook", "mode", "rotation", "corner", "worker", "payment", "queue"]
    for number in range(600):
        body = f"Run the tests when the {subjects[number % 8]} changes in part{number}."
        remembered.entry(f"maxims/rule-{number}", body)
    assert answers(remembered, "does retrying a payment charge twice?")[0] == CHARGE
    assert injected(remembered, "does retrying a payment charge twice?") == [CHARGE]
    assert [text for text in OFF_TOPIC if injected(remembered, text)] == []


def test_a_prompt_gets_what_bears_on_it_even_inside_a_long_one(remembered):
    assert injected(remembered, "why did we choose SQLite?") == [QUEUE]
    assert injected(remembered, "Let's use Kafka for the job queue") == [QUEUE]
    log = "\n".join(f"worker {number} exited normally" for number in range(5000))
    assert injected(remembered, f"See this:\n{log}\nAdd a retry when the payment times out.") == [
        CHARGE
    ]


def test_any_text_is_a_safe_question(remembered):
    for text in ['"', "NEAR(a b", "a AND", "head: x*", "^(", "'; DROP TABLE facts", "\0", "\udcff"]:
        assert firm_answers(remembered, text) == []
    assert answers(remembered, 'NOT "payment" OR (gateway*')[0] == CHARGE
    repo = remembered.repo

    @settings(max_examples=40)
    @given(st.text())
    def ask(text):
        assert {
            result.ref for result in search.for_prompt(Snapshot.disk(repo), text).results
        } <= known

    known = {QUEUE, CHARGE, CLOCK, CHINESE, remembered.pidfile}
    ask()


def test_a_title_hit_answers_at_once_with_the_conclusion(remembered):
    answer = search.recall(remembered.repo, "job queue")
    assert answer.confident
    assert [result.text for result in answer.results] == [
        "Jobs wait in SQLite, so a restart loses none."
    ]
    assert answers(remembered, "job queue", deep=True) == [QUEUE, CLOCK]


def test_a_weaker_hit_follows_links_and_says_what_is_missing(remembered):
    answer = search.recall(remembered.repo, "why were jobs dropped by the broker in staging?")
    assert not answer.confident
    assert [(result.ref, result.via) for result in answer.results] == [(QUEUE, ""), (CLOCK, QUEUE)]
    assert answer.missing == ["staging"]


def test_links_are_followed_within_the_budget_and_never_to_an_archived_entry(project):
    names = [f"maxims/rule-{letter}" for letter in "abcdefgh"]
    project.entry("maxims/hub", "Shards rebalance nightly.\n" + " ".join(f"[[{n}]]" for n in names))
    for name in names:
        project.entry(name, "[[maxims/hub]]", status="archived" if name < names[2] else "active")
    assert answers(project, "shards rebalance") == ["maxims/hub", *names[2:6]]
    assert answers(project, "shards rebalance", limit=2) == ["maxims/hub", names[2]]


def test_equal_texts_rank_by_review_layer_and_sources(project):
    project.write("a.py", "x = 1\n")
    order = ["maxims/x", "decisions/x", "pipelines/x", "short-term/maxims/y"]
    for name in order:
        project.entry(name, title="Vacuum weekly")
    project.entry("pipelines/z", title="Vacuum weekly", sources=["a.py"])
    project.entry("maxims/w", title="Vacuum weekly", status="archived")
    results = search.recall(project.repo, "vacuum", 9).results
    assert [(result.ref, result.reviewed) for result in results] == [
        ("maxims/x", True),
        ("decisions/x", True),
        ("pipelines/z", True),
        ("pipelines/x", True),
        ("maxims/y", False),
    ]


def test_an_entry_is_stale_while_its_code_differs(project):
    project.commit(files={"a.py": "def f():\n    return 1\n"})
    project.entry(
        "maxims/x", title="Vacuum weekly", sources=[anchors.resolve(project.repo, "a.py#f").item]
    )
    for value, stale in ((1, False), (2, True), (1, False)):
        project.write("a.py", f"def f():\n    return {value}\n")
        assert search.recall(project.repo, "vacuum").results[0].stale is stale
        assert (
            search.for_prompt(Snapshot.disk(project.repo), "vacuum weekly").results[0].stale
            is stale
        )


def test_a_commit_is_not_listed_beside_its_draft_or_its_copy(project):
    project.commit(PIDFILE)
    project.commit(PIDFILE)
    (commit,) = answers(project, "pidfile")
    project.git("reset", "--hard", "HEAD~")
    origin = project.git("rev-parse", "--short=12", "HEAD")
    project.entry("short-term/maxims/x", title="Open the pidfile exclusively", commit=origin)
    assert answers(project, "pidfile") == ["maxims/x"] != [commit]


def test_a_reverted_commit_is_handed_over_beside_the_entry_drafted_from_it(project):
    commit = project.commit(PIDFILE, {"pid.py": "open(PATH, 'x')\n"})
    project.git("revert", "--no-edit", "HEAD")
    project.entry("maxims/x", title="Open the pidfile exclusively", commit=commit[:12])
    prompt = "why is the pidfile opened exclusively?"
    found = search.for_prompt(Snapshot.disk(project.repo), prompt).results
    assert found[0].ref == "maxims/x"
    assert [each.note[:11] for each in found if each.ref == commit] == ["reverted by"]


def test_trailers_and_secrets_in_a_commit_are_not_repeated(project):
    secret = "ghp_" + "a1B2" * 9
    project.commit(f"Rotate the deploy key\n\nIt was {secret}.\n\nSigned-off-by: Zebra <z@x.org>")
    assert search.recall(project.repo, "deploy key").results[0].text == "It was [REDACTED]."
    assert answers(project, "Zebra") == []


def test_the_end_of_a_very_long_entry_is_searched(project):
    project.entry("maxims/x", "Keep it.\n\n" + "filler words " * 20_000 + "zeppelin")
    assert answers(project, "zeppelin") == ["maxims/x"]


def test_a_first_entry_is_found_by_a_question_that_shares_one_word(project):
    project.entry("short-term/maxims/x", "Redis needs a server.", title="Use SQLite for the cache")
    for text in ("cache backend", "redis alternatives", "should we move the cache to disk"):
        assert answers(project, text) == ["maxims/x"]
    assert injected(project, "which backend holds the cache?") == ["maxims/x"]
    assert [text for text in [*OFF_TOPIC, "start the server"] if firm_answers(project, text)] == []


def test_commits_that_share_its_words_do_not_bury_an_entry(project):
    for verb in ("Shorten", "Sign", "Rotate", "Encrypt", "Compress", "Rename"):
        project.commit(f"{verb} the session\n\nThe session cookie of each session was a problem.")
    best = project.commit("Make the session timeout a setting")
    project.entry("short-term/maxims/x", "Nurses work long shifts.", title="Sessions last all day")
    assert answers(project, "session")[0] == "maxims/x"
    assert answers(project, "session timeout")[:2] == [best, "maxims/x"]


def test_an_amended_commit_is_not_listed_beside_the_draft_that_quotes_it(project):
    quote = "Cap the block cache, because phones ran out of memory."
    project.commit("Limit the cache\n\nDecision: " + quote.replace(", ", ",\n"))
    project.entry("short-term/maxims/x", quote, commit="0123456789ab")
    assert answers(project, "block cache") == ["maxims/x"]


def test_a_passing_mention_is_dropped_with_its_links_beside_a_sure_hit(project):
    project.entry("short-term/maxims/x", "A retried POST bills twice.", title="Retry only GET")
    steps = "Read the diff and describe the reason for each change. " * 20
    project.entry("pipelines/y", f"Steps.\n\n{steps}Say: retry a POST.\n\n[[maxims/z]]")
    project.entry("maxims/z")
    assert answers(project, "why don't we retry POST?") == ["maxims/x"]


def test_a_faint_match_is_shown_as_weak_and_never_injected(remembered):
    question = "my React hook fires twice in strict mode"
    answer = search.recall(remembered.repo, question)
    assert [(each.ref, each.weak) for each in answer.results] == [(CHARGE, True)]
    assert not answer.confident
    assert injected(remembered, question) == []


def test_weak_matches_fill_only_the_first_three_places(project):
    for number in range(8):
        project.entry(f"maxims/rule-{number}", "Something about the rotation of keys.")
    results = search.recall(project.repo, "our Android map is blank after rotation", 8).results
    assert [each.weak for each in results] == [True] * 3


def test_the_best_entry_is_at_worst_second(project):
    for part in ("nurses", "doctors", "porters", "clerks"):
        project.commit(f"Shorten the kiosk session timeout\n\nThe {part} left it open.")
    project.entry("maxims/x", "Nobody signs in twice a shift.", title="Sessions last all day")
    assert answers(project, "kiosk session timeout").index("maxims/x") == 1


def test_a_chore_does_not_get_the_commit_that_once_did_it(remembered):
    for chore in ("Remove trailing whitespace", "Fix the typo in the README", "Bump the version"):
        remembered.commit(f"{chore}\n\n{chore}, as the linter asked of us once again last week.")
        assert injected(remembered, chore.lower()) == []


def test_a_prompt_gets_commits_that_explain_and_only_after_the_entries(project):
    prompt = "why do shards rebalance nightly?"
    project.commit("Rebalance shards nightly")
    assert injected(project, prompt) == []
    explained = [
        project.commit(f"Rebalance shards nightly\n\nShards that rebalance by day starve {what}.")
        for what in ("the replicas of bandwidth", "the backups of their disks")
    ]
    project.entry("maxims/x", "It needs a quiet network.", title="Shards rebalance at 3")
    entry, *commits = injected(project, prompt)
    assert (entry, set(commits)) == ("maxims/x", set(explained))


def test_a_mined_draft_is_injected_only_on_request(project):
    drafts = {"mined": ["captured", "reason"], "marked": ["captured", "marker"], "added": []}
    for name, tags in drafts.items():
        project.entry(f"short-term/maxims/{name}", title="Rebalance shards nightly", tags=tags)
    project.entry("maxims/kept", title="Rebalance shards nightly", tags=["captured", "reason"])
    prompt, on_purpose = (
        "rebalance shards nightly",
        {"maxims/marked", "maxims/added", "maxims/kept"},
    )
    assert set(injected(project, prompt)) == on_purpose
    assert set(injected(project, prompt, include_mined=True)) == {*on_purpose, "maxims/mined"}
    assert "maxims/mined" in answers(project, prompt)


def test_what_may_not_be_injected_does_not_crowd_out_what_may(project):
    for number in range(20):
        title = "Rebalance shards nightly"
        project.entry(f"short-term/maxims/d{number}", title=title, tags=["captured"])
        project.entry(f"maxims/a{number}", title=title, status="archived")
    project.entry("maxims/z", "We rebalance the shards nightly.", title="Shards")
    assert injected(project, "why rebalance shards nightly?") == ["maxims/z"]


def test_a_korean_noun_is_found_with_or_without_its_particle(project):
    project.entry("maxims/backup", "데이터베이스를 먼저 백업한다.", title="배포 규칙")
    project.entry("maxims/expiry", "캐시 만료 시간은 십 분이다.", title="캐시 만료")
    assert answers(project, "데이터베이스") == ["maxims/backup"]
    assert injected(project, "캐시는 언제 만료되나요?") == ["maxims/expiry"]
