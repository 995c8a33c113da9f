import pytest

from gitmem.markdown.sections import prose
from gitmem.store.similarity import SimilarityIndex

TEXTS = {
    "retry": "Payments are not idempotent, so a retry can charge the card twice.",
    "cache": "The session cache lives in Redis because workers restart.",
    "clock": "Workers read the monotonic clock for every deadline.",
}


def test_a_rewording_is_nearest_and_names_the_shared_words():
    index, text = SimilarityIndex(TEXTS), "Retrying payments charges cards twice: not idempotent"
    best, *_ = index.nearest(text)
    assert best.key == "retry"
    assert best.overlap > 0.9
    assert "idempotent" in index.rarest_words(text, best.shared)


def test_a_fragment_is_covered_though_it_overlaps_less():
    (match,) = SimilarityIndex(TEXTS).nearest("session cache")
    assert match.covered == pytest.approx(1)
    assert match.overlap < 0.7


def test_a_text_that_shares_nothing_has_no_match():
    assert SimilarityIndex(TEXTS).nearest("bandgap convergence") == []
    assert SimilarityIndex(TEXTS).nearest("") == []
    assert SimilarityIndex({}).nearest("cache") == []


def test_a_text_is_not_its_own_neighbour():
    index = SimilarityIndex(TEXTS)
    assert [match.key for match in index.neighbours("cache")] == ["clock"]
    assert index.nearest(TEXTS["cache"], 4)[1:] == index.neighbours("cache")


def test_a_duplicate_is_found_among_thousands_that_share_its_common_words():
    texts = {str(n): f"worker queue restart topic{n}" for n in range(3000)}
    assert SimilarityIndex(texts).nearest("worker queue restart topic2999")[0].key == "2999"


def test_adding_a_text_after_a_query_gives_the_same_answers_as_a_new_index():
    index = SimilarityIndex({"cache": TEXTS["cache"]})
    index.nearest("workers")
    index.add("retry", TEXTS["retry"])
    index.add("clock", TEXTS["clock"])
    assert index.nearest("workers retry") == SimilarityIndex(TEXTS).nearest("workers retry")


def test_the_prose_of_an_entry_leaves_out_what_unrelated_entries_share():
    text = (
        "---\ntags: [shell]\n---\n# Quote\n\n## Summary\nQuote shell variables.\n<!-- a hint -->\n"
        "```gitmem-check\nforbid: eval\nin: [src/**]\n```\n```sh\nset -u\n```\n"
        "## Source\nCommit abc by Ann\n\n## Context Links\n- Related: [[maxims/other]]\n"
    )
    said = prose(text, "Title").replace("```", " ").split()
    assert said == ["Title", "Quote", "shell", "variables.", "sh", "set", "-u"]
