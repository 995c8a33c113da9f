import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from gitmem.text import globs


@pytest.mark.parametrize(
    ("written", "inside", "outside"),
    [
        ("src/api/**, !src/api/legacy/**", "src/api/v1/a.py", "src/api/legacy/a.py"),
        ("src/, !src/legacy/", "src/a.py", "src/legacy/a.py"),
        ("*.sql", "db/one/a.sql", "db/a.sqlite"),
        ("src/api", "src/api/a.py", "lib/src/api/a.py"),
        ("./main.py", "main.py", "tools/main.py"),
        ("web/*.{ts, tsx}", "web/a.tsx", "web/a.js"),
        ("!tests/**", "src/a.py", "tests/a.py"),
        ("[z-a], src/**", "src/a.py", "z"),
        ("app/[id]/", "app/[id]/page.tsx", "app/other/page.tsx"),
        ("app/[user-id]/**", "app/[user-id]/page.tsx", "app/users/page.tsx"),
        ("app/**, !app/[[...slug]]/**", "app/page.tsx", "app/[[...slug]]/page.tsx"),
        ("src/*.[ch]", "src/a.h", "src/a.o"),
        (globs.under("app/[id]"), "app/[id]/page.tsx", "app/i/page.tsx"),
    ],
)
def test_globs_as_people_write_them(written, inside, outside):
    assert globs.matches(globs.split(written), inside)
    assert not globs.matches(globs.split(written), outside)


def test_no_globs_match_nothing():
    assert not globs.matches([], "a.py")


@pytest.mark.parametrize("glob", ["[z-a]", "!", "a\\", "# note", "../other/**", "*a" * 40])
def test_a_glob_that_can_match_nothing_has_a_problem(glob):
    assert globs.problem(glob)
    assert not globs.matches([glob, "src/**"], "a" * 200)


def joined(*parts):
    return st.lists(st.sampled_from(parts), min_size=1, max_size=4).map("/".join)


GLOB = joined("a", "b", "*", "**", "*.c", "a*", "?b", "[ab]*", "", ".")


@settings(max_examples=400)
@given(
    GLOB,
    st.lists(GLOB | GLOB.map("!{}".format), max_size=3),
    st.lists(joined("a", "b", "ab", "a.c", ".c"), min_size=8, max_size=8),
)
def test_the_answer_is_the_one_that_pathspec_gives(first, others, paths):
    written = [first, *others]
    assume(not any(glob.lstrip("!").startswith("./") or globs.problem(glob) for glob in written))
    expected = list(map(GitIgnoreSpec.from_lines(written).match_file, paths))
    assert [globs.matches(written, path) for path in paths] == expected


def test_a_folder_in_brackets_may_be_followed_by_a_class():
    assert globs.matches(["app/(shop)/[id]/*.[jt]s"], "app/(shop)/[id]/page.ts")
