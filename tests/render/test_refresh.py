from datetime import date

from gitmem.render import graph, outputs, routes
from gitmem.render.refresh import plan, refresh
from gitmem.store import layout
from gitmem.store.snapshot import Snapshot

STATE = ".pensieve/state.md"


def run(project, event="refine", note="", **options):
    return refresh(project.repo, project.config, event, note, **options)


def test_state_has_the_event_and_totals_but_no_absolute_path(project):
    project.entry("short-term/maxims/old")
    project.entry("short-term/maxims/new", created=str(date.today()))
    run(project, note=f"moved {project.root}/a.md\n## Graph")
    state = project.read(STATE)
    assert "- Last Event: refine\n- Last Note: moved a.md ## Graph\n" in state
    assert "- Total: 2\n- Due for refine: 1 " in state
    assert layout.GRAPH_FILE in state
    assert str(project.root) not in state


def test_pensieves_state_loses_its_root_and_inline_graph_but_keeps_a_persons_section(project):
    project.entry("maxims/a")
    old = "# State\n\n## Project Paths\n- Project Root: `/home/x`\n\n## Ours\nKeep\n\n## Graph\n"
    project.write(STATE, f"{old}```mermaid\n```\n".replace("\n", "\r\n"))
    run(project)
    state = project.read(STATE)
    assert "\r\n\r\n## Ours\r\nKeep\r\n\r\n" in state
    assert "/home/x" not in state
    assert "mermaid" not in state
    run(project)
    assert project.read(STATE) == state


def test_a_tracked_state_holds_no_count(project):
    project.entry("maxims/a")
    project.commit(files={STATE: ""})
    run(project, note="1 draft")
    project.commit()
    project.entry("short-term/maxims/b")
    run(project, note="2 drafts")
    assert project.git("diff") == ""


def test_a_hook_changes_no_tracked_file(project):
    project.entry("pipelines/run-when-a")
    project.write(".pensieve/config.toml", 'graph.output = "graph.md"')
    assert run(project, "init").written == ["graph.md", "CLAUDE.md", "AGENTS.md"]
    project.commit()
    project.entry("pipelines/run-when-b")
    before = project.snapshot()
    run(project, "self-improve", hook=True)
    assert project.snapshot() == before
    assert run(project).written == ["graph.md", "CLAUDE.md", "AGENTS.md"]


def test_other_commands_than_init_put_routes_in_no_new_file(project):
    project.entry("pipelines/run-when-a")
    project.write("AGENTS.md", "Ours\n")
    assert run(project).written == []
    assert project.read("AGENTS.md") == "Ours\n"


def test_bad_markers_are_a_warning_and_the_rest_is_refreshed(project):
    project.entry("maxims/a")
    project.write("AGENTS.md", "<!-- gitmem:routes:end -->\n")
    (warning,) = run(project).warnings
    assert "AGENTS.md:1" in warning
    assert {STATE, layout.GRAPH_FILE} <= set(project.snapshot())


def test_a_planned_promotion_gives_the_bytes_that_the_real_one_does(project):
    draft = project.entry("short-term/pipelines/run-when-a", status="active")
    run(project, "init")
    promoted, data = draft.replace("short-term/", ""), project.read(draft).encode()
    store = project.store.changed({draft: None, promoted: data})
    planned = plan(project.repo, project.config, store, "refine")[0]
    (project.root / draft).unlink()
    project.write(promoted, data)
    run(project)
    assert b"run-when-a.md" in planned["AGENTS.md"]
    assert planned.items() <= project.snapshot().items()


def test_what_the_commands_write_is_what_the_index_gives_once_it_is_staged(project):
    project.entry("pipelines/run-when-edited", "[[kept]]")
    project.entry("maxims/kept")
    project.entry("maxims/deleted")
    project.write(".pensieve/config.toml", 'graph.output = "graph.md"')
    project.commit(files={".gitignore": "private.md\n"})
    project.entry("pipelines/run-when-edited", title="Edited", body="[[new]] [[draft]]")
    (project.root / ".pensieve/maxims/deleted.md").unlink()
    project.entry("maxims/new")
    project.entry("maxims/private")
    project.git("add", project.entry("short-term/maxims/staged"))
    draft = project.entry("short-term/maxims/draft")

    run(project, "init")
    project.git("add", ".", f":!{draft}")

    repo, config, read = project.repo, project.config, Snapshot.index(project.repo).read
    for part in graph, routes:
        assert outputs.stale(part.plan(repo, config, Snapshot.index(repo).store, read), read) == {}
    assert "maxims/staged" in project.read("graph.md")


def test_entries_outside_a_sparse_checkout_stay_in_tracked_files(project):
    project.entry("maxims/a")
    project.entry("pipelines/run-when-b")
    run(project, "init")
    project.commit()
    project.git("sparse-checkout", "set", ".pensieve/maxims")
    assert not (project.root / ".pensieve/pipelines").exists()
    assert run(project).written == []
