import pytest

HANG = "Fix the hang\n\nThe worker hung on shutdown because the queue was never drained."
CHOICE = "Use SQLite for the cache\n\nWe considered Redis, but users would have to run it."
COMMENT = "# Keep this in sync with the reader,\n# otherwise the last chunk is lost.\n"


def function(name, line):
    return f"def {name}():\n    {line}\n"


@pytest.fixture
def project(project):
    project.entry("maxims/be-brief")
    project.commit("Start", {"app.py": function("stop", "pass")})
    return project


def drafts(project, *args):
    result = project.mem("self-improve", "--format=json", *args)
    assert result.code == 0, result.text
    return result.json["drafts"]


def test_it_reads_head_by_default_and_reports_the_public_keys(project):
    commit = project.commit(HANG, {"app.py": function("stop", "queue.drain_everything()")})
    [draft] = drafts(project)
    assert (draft["type"], draft["commit"]) == ("knowledge", commit)
    assert draft["evidence"] == [HANG.partition("\n\n")[2]]
    assert draft["sources"][0].startswith("app.py#stop@v1:")
    assert 0.6 <= draft["score"] < 1
    assert draft["title"] in project.read(draft["path"])


def test_it_says_why_it_does_nothing(project):
    assert "states no reason" in project.mem("self-improve").out
    assert "nothing is staged" in project.mem("self-improve", "--staged").out
    project.commit(HANG, {"app.py": "x = 1\n"})
    assert "Wrote 1 draft." in project.mem("self-improve").out
    assert "drafted before" in project.mem("self-improve").out


def test_force_brings_back_a_deleted_draft_but_never_doubles_one(project):
    project.commit(HANG, {"app.py": "x = 1\n"})
    [draft] = drafts(project)
    assert drafts(project, "--force") == []
    (project.root / draft["path"]).unlink()
    assert drafts(project) == []
    assert drafts(project, "--force") == [draft]


def test_a_dry_run_needs_no_store_and_leaves_no_trace(project):
    project.git("rm", "-r", "--quiet", ".pensieve")
    project.commit(HANG, {"app.py": "x = 1\n"})
    assert len(drafts(project, "--dry-run")) == len(drafts(project, "--dry-run", "--history")) == 1
    assert not (project.root / ".pensieve").exists()
    assert not (project.root / ".git/gitmem/state").exists()
    assert "git mem init" in project.mem("self-improve").err


def test_a_staged_comment_is_drafted_once_and_not_again_at_its_commit(project):
    project.write("app.py", function("stop", "pass") + "\n\n" + COMMENT + function("save", "pass"))
    project.git("add", "app.py")
    project.write("app.py", "# Gotcha: this line is not staged\n")
    [draft] = drafts(project, "--staged")
    assert draft["commit"] is None
    assert draft["evidence"] == [
        "Keep this in sync with the reader,",
        "otherwise the last chunk is lost.",
    ]
    assert [source.partition("@")[0] for source in draft["sources"]] == ["app.py#save"]
    project.git("commit", "--quiet", "--message=Save")
    assert drafts(project) == []


def test_a_range_is_drafted_oldest_first_and_limit_keeps_the_best(project):
    first = project.commit(CHOICE, {"cache.py": "import sqlite3\n"})
    project.commit("Tweak", {"app.py": "x = 1\n"})
    last = project.commit("Tweak\n\nRule: never log tokens", {"app.py": "x = 2\n"})
    assert [d["commit"] for d in drafts(project, "HEAD~3..", "--dry-run")] == [first, last]
    assert [d["commit"] for d in drafts(project, "HEAD~3..", "--limit=1")] == [last]


def test_history_keeps_only_lessons_whose_code_is_still_there(project):
    project.commit(CHOICE, {"cache.py": "import sqlite3 as backend\n"})
    project.commit("Tweak", {"out.py": COMMENT + "stream.flush_buffers()\n"})
    kept = project.commit(HANG, {"app.py": function("stop", "queue.drain('everything')")})
    project.git("rm", "--quiet", "cache.py")
    project.commit("Start again", {"out.py": "print()\n"})
    project.git("mv", "app.py", "worker.py")
    project.commit("Move")
    project.commit(
        "Run black", {"worker.py": "\n\n" + function("stop", 'queue.drain("everything")')}
    )
    [draft] = drafts(project, "--history")
    assert draft["commit"] == kept
    assert draft["sources"][0].startswith("worker.py#stop@")
    assert project.mem("verify", "--strict").code == 0


def test_history_keeps_the_best_and_a_second_run_adds_nothing(project):
    best = project.commit("Tweak\n\nRule: never log tokens", {"log.py": "mask = everything\n"})
    project.commit(HANG, {"app.py": "queue.drain_everything()\n"})
    project.commit(CHOICE, {"cache.py": "import sqlite3 as backend\n"})
    assert [d["commit"] for d in drafts(project, "--history", "--limit=1")] == [best]
    assert drafts(project, "--history", "--limit=1") == []
    assert len(drafts(project, "--history")) == 2


def test_a_change_that_was_made_twice_takes_one_place_in_history(project):
    project.commit(HANG, {"app.py": "queue.drain_everything()\n"})
    for subject in ("Use SQLite for the cache", "Use SQLite for the cache (#7)"):
        project.commit("Undo", {"cache.py": "pass\n"})
        project.commit(
            f"{subject}\n\nRule: never share a connection", {"cache.py": "import sqlite3 as db\n"}
        )
    result = project.mem("self-improve", "--history", "--limit=2")
    assert ("Wrote 2 drafts" in result.out, "Skipped" in result.out) == (True, False)


def test_the_team_sets_the_threshold(project):
    project.commit(HANG, {"app.py": "x = 1\n"})
    project.write(".pensieve/config.toml", "[capture]\nthreshold = 1\n")
    assert drafts(project) == []


def test_a_secret_reaches_no_draft_file_name_or_output(project):
    token, password = "ghp_" + "a1B2" * 9, "hunter" + "2Swordfish"
    project.commit(
        f"Rotate {token}\n\nGotcha: {'the staging login stopped working, ' * 3}with {token}",
        {"app.py": f"# Rule: keep password={password} out of the logs\nx = 1\n"},
    )
    result = project.mem("self-improve", "--format=json")
    assert len(result.json["drafts"]) == 2
    stored = {path: data for path, data in project.snapshot().items() if ".pensieve" in path}
    for secret in (token[:10], token[4:12], password):
        assert secret.lower() not in (result.text + repr(stored)).lower()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["nonesuch"], "unknown revision"),
        (["nonesuch..HEAD"], "unknown revision"),
        (["--limit=0"], "cannot be 0"),
        (["--staged", "HEAD"], "not go with --staged"),
        (["--history", "--transcript=x"], "not go with --history"),
    ],
)
def test_bad_input_gets_one_line(project, args, cause):
    result = project.mem("self-improve", *args)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_before_the_first_commit(project):
    project.git("update-ref", "-d", "HEAD")
    assert "no commit yet" in project.mem("self-improve").err
    assert drafts(project, "--history") == []
    project.write("app.py", "# Gotcha: the API counts from one\nx = 1\n")
    project.git("add", "app.py")
    assert len(drafts(project, "--staged")) == 1


def test_a_partial_clone_that_cannot_fetch_is_an_error(project, tmp_path):
    project.commit(HANG, {"app.py": function("stop", "queue.drain_everything()")})
    project.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "partial"
    project.git("clone", "--filter=blob:none", project.root.as_uri(), str(clone))
    project.git("-C", str(clone), "remote", "set-url", "origin", (tmp_path / "gone").as_uri())
    result = project.mem("self-improve", "--history", cwd=clone)
    assert result.code == 2
    assert "gone" in result.err and "Traceback" not in result.err


def test_history_gives_only_a_handful_of_slight_lessons_unless_a_limit_asks_for_more(project):
    troubles = "export:header import:codec login:cookie search:index upload:socket mail:relay"
    for part, cause in (pair.split(":") for pair in troubles.split()):
        message = f"Fix {part}\n\nThe {part} crashed because its {cause} was missing."
        project.commit(message, {f"{part}.py": f"require_{cause}()\n"})
    assert len(drafts(project, "--history", "--dry-run")) == 5
    assert len(drafts(project, "--history", "--dry-run", "--limit=20")) == 6
