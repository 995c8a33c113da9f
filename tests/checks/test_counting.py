from hypothesis import given
from hypothesis import strategies as st

from gitmem.checks import TEXT, Check, CheckBlock
from gitmem.checks.compare import CheckedFile, Comparison

CHECK = Check("maxims/no-print", "", 1, "No print", CheckBlock(TEXT, "print"))
LINES = st.lists(st.sampled_from(["print(a)", "print(b)", "print(a, c)", "x", "y"]), max_size=12)


def spots(**files):
    found = []
    for path, lines in files.items():
        hits = [(n, s.index("p") + 1, n, "print") for n, s in enumerate(lines, 1) if "print" in s]
        found += CheckedFile(path, "\n".join(lines)).spots(CHECK, hits, path)
    return found


def new(before, after):
    sides = (
        (p, None, spots(**{p: before.get(p, [])}), spots(**{p: after.get(p, [])}))
        for p in before | after
    )
    return [f"{spot.path}:{spot.line}" for spot in Comparison(CHECK.block).introduced(list(sides))]


def test_of_equal_lines_the_added_one_is_reported():
    old = ["a", "print()", "b", "c", "d", "print()", "e"]
    assert new({"f": old}, {"f": [*old[:4], "print()", *old[4:]]}) == ["f:5"]
    assert new({"f": old}, {"f": ["print()", "z", *old]}) == ["f:1"]


def test_an_edited_line_is_told_from_an_added_one():
    after = ["print(debug)", "x", "y", "print(total, tax)"]
    assert new({"f": ["x", "y", "print(total)"]}, {"f": after}) == ["f:1"]


def test_a_line_that_moves_away_pays_only_once():
    assert new({"f": ["print(a)"]}, {"f": ["print(b)"], "g": ["print(a)"]}) == ["f:1"]


def test_a_match_removed_here_pays_for_none_added_there():
    before = ["def f():", "print(start)", "return", "def g():", "bill(card)", "return"]
    after = ["def f():", "return", "def g():", "bill(card)", "print(card)", "return"]
    assert new({"f": before}, {"f": after}) == ["f:5"]


def test_a_match_that_is_fixed_pays_for_none_added_beside_it():
    assert new({"f": ["print(start)"]}, {"f": ["log(start)", "print(card)"]}) == ["f:2"]


def test_a_comment_that_moves_off_its_line_fixes_nothing():
    after = ["# the banner", "print(title)"]
    assert new({"f.py": ["print(name)  # the banner"]}, {"f.py": after}) == []


def test_wrapped_calls_differ_by_their_arguments():
    before = ["print(", "start", ")", "a", "b", "c", "d", "e"]
    assert new({"f.py": before}, {"f.py": [*before[3:], "print(", "card", ")"]}) == ["f.py:6"]


def test_a_statement_of_only_the_forbidden_words_is_known_by_what_follows():
    before = ["print()", "a", "b", "c"]
    assert new({"f": before}, {"f": ["a", "b", "print()", "c"]}) == ["f:3"]
    assert new({"f": before}, {"f": ["b", "c"], "g": ["print()", "a"]}) == []


@given(LINES, LINES, st.randoms(use_true_random=False))
def test_no_shuffle_across_files_is_new(first, second, random):
    lines = [f"  {line}" for line in first + second]
    random.shuffle(lines)
    cut = random.randint(0, len(lines))
    assert new({"f": first, "g": second}, {"f": lines[:cut], "h": lines[cut:]}) == []


@given(LINES, LINES)
def test_one_file_has_at_least_as_many_new_as_it_gained(before, after):
    gained = len(spots(f=after)) - len(spots(f=before))
    assert len(new({"f": before}, {"f": after})) >= gained
