import random

import pytest

from gitmem.git import lineage


def written(project, path):
    traces = lineage.of_file(project.repo, "HEAD", path)
    return {n: each.commit for each in traces for n in each.lines.get(lineage.WROTE, ())}


def blamed(project, path):
    rows = project.git("blame", "--root", "-l", "-s", "--", path).splitlines()
    return {number: row.split()[0] for number, row in enumerate(rows, 1)}


@pytest.mark.parametrize(("path", "end"), [("a.txt", "\n"), ("odd [*] näme.txt", "\r\n")])
def test_it_agrees_with_blame_through_edits_and_merges(project, path, end, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-05T12:00:00Z")
    rng, serial = random.Random(1), iter(range(10_000))

    def change(low, high):
        lines = (project.root / path).read_text().splitlines()
        at = rng.randrange(int(len(lines) * low), int(len(lines) * high))
        new = [f"the line number {next(serial)}" for _ in range(rng.randrange(1, 4))]
        lines[at : at + rng.randrange(3)] = new
        project.commit(files={path: end.join(lines) + end})

    project.commit(files={path: "".join(f"the first line {n}{end}" for n in range(90))})
    for turn in range(3):
        project.git("checkout", "--quiet", "-b", f"side-{turn}")
        change(0.6, 0.95)
        change(0.6, 0.95)
        project.git("checkout", "--quiet", "-")
        change(0, 0.4)
        change(0, 0.4)
        project.git("merge", "--quiet", "--no-edit", f"side-{turn}")
    assert written(project, path) == blamed(project, path)


def test_a_commit_that_only_removed_lines_is_tied_to_the_gap(project):
    project.commit(files={"a.txt": "open\nretry\nclose\nexit\n"})
    removal = project.commit(files={"a.txt": "open\nclose\nexit\n"})
    newest = lineage.of_file(project.repo, "HEAD", "a.txt")[0]
    assert (newest.commit, newest.lines) == (removal, {lineage.REMOVED: [1, 2]})


def test_what_is_cached_does_not_outlive_an_amended_message(project):
    project.commit(files={"a.txt": "one\n"})
    assert written(project, "a.txt")
    project.git("commit", "--amend", "--quiet", "--message=Other words")
    assert written(project, "a.txt") == {1: project.git("rev-parse", "HEAD")}


def test_tracing_back_to_a_commit_gives_its_marks_and_leaves_older_commits_for_later(project):
    ids = [project.commit(files={"a.txt": f"the value is {n}\n"}) for n in range(4)]
    since = lineage.of_file(project.repo, "HEAD", "a.txt", back_to=ids[1])
    whole = lineage.of_file(project.repo, "HEAD", "a.txt")
    assert [each.commit for each in whole] == ids[::-1] and since == whole[:3]


def test_a_header_that_many_deleted_files_shared_is_no_move_but_their_code_is(project):
    header = "Copyright the authors of this example project\nLicensed under terms that are long\n"

    def body(name, count):
        return "".join(f"{name} has a line of its own, number {n}\n" for n in range(count))

    added = {n: project.commit(files={f"{n}.txt": header + body(n, 30)}) for n in "abcd"}
    project.git("rm", "--quiet", *(f"{name}.txt" for name in added))
    merged = project.commit(files={"new.txt": header + body("a", 3) + "x\n" * 400})
    traces = lineage.of_file(project.repo, "HEAD", "new.txt")
    assert [each.commit for each in traces] == [merged, added["a"]]
