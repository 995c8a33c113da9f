"""Five real agents against a scripted model, and their turns in a real Hindsight."""

import shutil
import sys

import pytest

from gitmem.config.load import save_user
from gitmem.setup.agents import reach
from tests.conftest import CHECKOUT
from tests.support import agent_cli
from tests.support.agent import ASK_RETRY, RETRIES, WHY_RETRY, Agent, add_decisions
from tests.support.checks import NO_REQUESTS, WHY, rule
from tests.support.hindsight import hindsight_server  # noqa: F401

pytestmark = pytest.mark.real

OPTIONS = {
    "claude": (
        "--permission-mode",
        "acceptEdits",
        "--allowedTools=Bash,mcp__gitmem,mcp__plugin_gitmem_gitmem",
        "-p",
    ),
    # Codex runs only hooks that were trusted in its interface, unless told otherwise.
    "codex": ("exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write"),
    "gemini": ("--yolo", "-p"),
    "copilot": ("--allow-all-tools", "-p"),
    "opencode": ("run",),
}
# What each client's model calls our `recall`.
RECALL = {
    "claude": "mcp__gitmem__recall",
    "codex": "mcp__gitmem.recall",
    "gemini": "mcp_gitmem_recall",
    "copilot": "gitmem-recall",
    "opencode": "gitmem_recall",
}
# How each starts the subagent that searches. Gemini CLI and Codex are not asked to.
EXPLORE = {
    "claude": ("Agent", {"subagent_type": "Explore", "run_in_background": False}),
    "copilot": ("task", {"agent_type": "explore", "name": "look", "mode": "sync"}),
    "opencode": ("task", {"subagent_type": "explore"}),
}
MAXIM, FONTS = "Ship one change at a time.", "embeds its fonts"
SUBAGENT = "Answers a question from the project"
PELICAN = "It drops idle connections after a minute."
CODE, BROKEN = "src/gateway.py", ".pensieve/knowledge/new/content.md"
OLD, NEW, DANGLING = "    return 1", "    return requests.get(url)", "[[nowhere]]\n"
# Inside the client's own network, nothing listens there.
ABSENT_SERVER = {"hindsight.api_url": "http://127.0.0.1:8766"}
IMPORTED = ["claude", "codex"]
both_clients = pytest.mark.parametrize("host", IMPORTED)
every_client = pytest.mark.parametrize("host", OPTIONS)


def calls_recall(host):
    # Codex hides a server's tools until the model searches for them.
    search = [("tool_search", {"query": "gitmem recall"})] if host == "codex" else []
    return [*search, (RECALL[host], {"query": "invoice fonts"})]


def reads_edits_and_writes(host, root):
    """Three calls: read CODE, change OLD to NEW in it, and write DANGLING to BROKEN."""
    code, broken, line = f"{root}/{CODE}", f"{root}/{BROKEN}", f"sed -n 1,9p {CODE}"
    edit = {"file_path": code, "old_string": OLD, "new_string": NEW}
    patch = "*** Begin Patch\n*** {}*** End Patch".format
    return {
        "claude": [
            ("Read", {"file_path": code}),
            ("Edit", edit),
            ("Write", {"file_path": broken, "content": DANGLING}),
        ],
        "codex": [
            ("exec_command", {"cmd": line}),
            ("apply_patch", patch(f"Update File: {CODE}\n@@\n-{OLD}\n+{NEW}\n")),
            ("apply_patch", patch(f"Add File: {BROKEN}\n+{DANGLING}")),
        ],
        "gemini": [
            ("read_file", {"file_path": CODE}),
            ("replace", {**edit, "instruction": "Fetch it."}),
            ("write_file", {"file_path": BROKEN, "content": DANGLING}),
        ],
        "copilot": [
            ("view", {"path": code}),
            ("edit", {"path": code, "old_str": OLD, "new_str": NEW}),
            ("create", {"path": broken, "file_text": DANGLING}),
        ],
        "opencode": [
            ("read", {"filePath": code}),
            ("edit", {"filePath": code, "oldString": OLD, "newString": NEW}),
            ("write", {"filePath": broken, "content": DANGLING}),
        ],
    }[host]


def arrival(requests, text):
    """The number of the first request that holds this text."""
    return next((number for number, each in enumerate(requests) if text in each), None)


def retained(project):
    (item,) = project.root.glob(".git/gitmem/state/outbox/*/*.item")
    return item.read_text()


def working(project, host):
    """The ways by which `doctor` says that the memory reaches a host."""
    (found,) = (r for r in reach.survey(project.repo, project.config) if r.host.name == host)
    return {way.kind for way in found.integrations if not way.problem}


@pytest.fixture(scope="module")
def binaries(tool_cache):
    return agent_cli.install(tool_cache)


@pytest.fixture
def converse(binaries, project, home):
    add_decisions(project)
    project.entry("maxims/small-steps", MAXIM)
    project.write(CODE, f"def call():\n{OLD}\n")
    project.entry("knowledge/idle/content", PELICAN, sources=[CODE])
    rule(project, "maxims/shared-client", NO_REQUESTS)
    project.commit("Start")
    project.mem("recall", "--local", "build the index")

    def run(host, prompt, *script):
        session = agent_cli.run(
            [binaries[host], *OPTIONS[host], prompt], project.root, home, script
        )
        assert session.code == 0, session.output
        return session.requests

    return run


@both_clients
def test_a_decision_reaches_the_model_and_the_turn_reaches_hindsight(
    project,
    converse,
    hindsight_server,  # noqa: F811
    host,
):
    server, bank = hindsight_server, f"agent-{host}"
    result = project.mem("install", host, "--api-url", server.url, "--api-token", server.token)
    assert result.code == 0, result.text
    save_user({"hindsight.bank_id": bank})

    (request,) = converse(host, ASK_RETRY, "Because the pelican gateway ignores request keys.")

    for text in (ASK_RETRY, WHY_RETRY, MAXIM):
        assert text in request
    # The client's loopback is not ours, so the turn has waited in the outbox as in an outage.
    assert project.mem("retain", "--wait").code == 0
    documents = server.wait_for_documents(bank)
    (turn,) = (each["original_text"] for name, each in documents.items() if ":turn:" in name)
    assert ASK_RETRY in turn
    assert "pelican gateway" in turn
    assert WHY_RETRY not in turn
    later = Agent(project.root, host, "later").ask("What does the pelican gateway ignore?")
    assert "unreviewed]" in later
    assert "ignores request keys" in later


@every_client
def test_a_users_install_serves_a_whole_conversation(project, converse, host):
    project.mem("install", host, "--retain")
    save_user({**ABSENT_SERVER, "agents.retain_every_n_turns": 3})
    (project.root / BROKEN).parent.mkdir()
    script = [*reads_edits_and_writes(host, project.root), *calls_recall(host)]
    after_recall = len(script)
    if host in EXPLORE:
        tool, kind = EXPLORE[host]
        script += [(tool, {"description": "look", "prompt": "find x", **kind}), "Found."]

    requests = converse(host, ASK_RETRY, *script, "All tidy.")

    assert [requests[0].count(text) for text in (WHY_RETRY, MAXIM)] == [1, 1]
    refusal = (f"{CODE}:2:12: error", f"Why: {WHY}", "gitmem-allow: maxims/shared-client")
    expected = {PELICAN: 1, **dict.fromkeys(refusal, 2), "[broken-link]": 3, FONTS: after_recall}
    assert {text: arrival(requests, text) for text in expected} == expected
    assert (SUBAGENT in requests[0]) == (host != "codex")
    if host in EXPLORE:
        child = requests[after_recall + 1]
        assert (ASK_RETRY in child, RETRIES in child) == (False, True)
    # Less than a batch is queued only when the client exits.
    turn = retained(project)
    assert all(text in turn for text in (ASK_RETRY, "All tidy.", f'"{host}"'))
    assert MAXIM not in turn


@every_client
def test_a_projects_install_brings_the_hooks_the_server_and_the_guides(project, converse, host):
    # Copilot runs Claude Code's hooks as well as its own.
    project.mem("install", host, *["claude"] * (host == "copilot"), "--project")
    search = [("tool_search", {"query": "spawn agent"})] * (host == "codex")

    *before, after = converse(host, ASK_RETRY, *search, *calls_recall(host))

    assert [before[0].count(text) for text in (WHY_RETRY, MAXIM)] == [1, 1]
    assert (FONTS in before[-1], FONTS in after) == (False, True)
    assert ("gitmem/SKILL.md" if host == "codex" else "Project memory kept in") in before[0]
    # Gemini CLI offers a project's subagent only once a person has acknowledged it.
    assert (SUBAGENT in after) == (host != "gemini")
    # Codex was told to run hooks that nobody has trusted.
    assert working(project, host) == {reach.SERVER, *[reach.HOOKS] * (host != "codex")}


def test_copilot_runs_claudes_hooks_as_itself(project, converse):
    project.mem("install", "claude", "--project")
    save_user({**ABSENT_SERVER, "agents.retain_hosts": ["copilot"]})

    first, after = converse("copilot", ASK_RETRY, ("bash", {"command": f"cat {CODE}"}), "All tidy.")

    assert [first.count(text) for text in (WHY_RETRY, MAXIM, PELICAN)] == [1, 1, 0]
    assert PELICAN in after
    assert all(text in retained(project) for text in ("All tidy.", '"copilot"'))


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot"])
def test_a_scripts_edit_sends_the_agent_back_once(project, converse, host):
    project.commit(files={"make.sh": "echo 'requests.get(url)' >src/made.py\n"})
    project.mem("install", host)
    tool = {"claude": "Bash", "codex": "exec_command", "gemini": "run_shell_command"}
    line = {"cmd": "sh make.sh"} if host == "codex" else {"command": "sh make.sh"}
    requests = converse(host, "Generate it", (tool.get(host, "bash"), line))
    assert arrival(requests, "src/made.py:1:1: error") == len(requests) - 1 == 2


def test_opencode_is_sent_back_where_its_server_outlives_the_turn(
    project, converse, binaries, home
):
    project.commit(files={"make.sh": "echo 'requests.get(url)' >src/made.py\n"})
    project.mem("install", "opencode")
    # The client waits for the server, as both would otherwise create the database at once.
    line = (
        '"$0" serve --port 4567 & server=$!; url=http://127.0.0.1:4567; '
        "until curl -sf -m 10 --noproxy 127.0.0.1 $url/session; do sleep 1; done; "
        '"$0" run --attach $url Generate; sleep 5; kill $server'
    )
    script = [("bash", {"command": "sh make.sh"})]
    session = agent_cli.run(["sh", "-c", line, binaries["opencode"]], project.root, home, script)
    assert arrival(session.requests, "src/made.py:1:1: error") == len(session.requests) - 1 == 2


def test_claudes_shell_counts_as_reading_and_editing_even_if_it_fails(project, converse):
    project.mem("install", "claude")
    lines = (f"sed -n 1,9p {CODE}", f"sed -i 's/{OLD}/{NEW}/' {CODE} && exit 3")
    requests = converse("claude", "Tidy up", *(("Bash", {"command": line}) for line in lines))
    assert [arrival(requests, text) for text in (PELICAN, f"{CODE}:2:12: error")] == [1, 2]


def test_with_only_the_block_codex_gets_the_maxims_unless_an_override_hides_it(project, converse):
    project.write(".pensieve/config.toml", "[routes]\nmaxims = true\n")
    for hidden in (False, True):
        warned = "hides AGENTS.md" in project.mem("sync-instructions").err
        (request,) = converse("codex", "Tidy up")
        assert (warned, MAXIM not in request) == (hidden, hidden)
        project.write("AGENTS.override.md", "Mine.\n")


@both_clients
def test_a_prompt_goes_through_after_gitmem_is_gone(project, home, converse, host):
    project.mem("install", host)
    shutil.rmtree(home / ".local/share/gitmem")
    (request,) = converse(host, ASK_RETRY)
    assert (ASK_RETRY in request, WHY_RETRY in request) == (True, False)


def test_the_plugin_installs_from_this_repository(binaries, project, home, converse, tmp_path):
    market = tmp_path / "market"
    listed = ("gitmem", "pipelines", "bin", ".claude-plugin", "pyproject.toml", "README.md", "docs")
    market.mkdir()
    project.run("cp", "-R", *(CHECKOUT / name for name in listed), market)
    for words in (("marketplace", "add", market), ("install", "gitmem@gitmem")):
        session = agent_cli.run([binaries["claude"], "plugin", *words], project.root, home)
        assert session.code == 0, session.output
    # The client has no network, so uvx builds the environment out here, as a first hook would.
    outside = {**agent_cli.OWN_ENVIRONMENT, "PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    outside |= {"XDG_CACHE_HOME": str(home / ".cache"), "UV_PYTHON": sys.executable}
    # A marketplace that is a folder is run where it is.
    built = project.run(market / "bin/git-mem", "mcp", env=outside, stdin="")
    assert built.code == 0, built.text

    recall = ("mcp__plugin_gitmem_gitmem__recall", {"query": "invoice fonts"})
    request, after_shell, after_recall = converse(
        "claude", ASK_RETRY, ("Bash", {"command": "command -v git-mem"}), recall
    )

    assert (FONTS in after_shell, FONTS in after_recall) == (False, True)
    assert working(project, "claude") == {reach.PLUGIN}
    for text in (WHY_RETRY, MAXIM, "gitmem:gitmem", "gitmem:gitmem-recall"):
        assert text in request
    assert after_shell.count("/bin/git-mem") > request.count("/bin/git-mem")


@every_client
def test_what_the_user_said_reaches_a_later_conversation(project, converse, host):
    said = f"In {CODE} never reconnect, because the heron relay bans us."
    project.mem("install", host)
    converse(host, said, "Understood.")
    search, (recall, _) = calls_recall(host)[:-1], calls_recall(host)[-1]
    reads = reads_edits_and_writes(host, project.root)[0]
    assert arrival(converse(host, "Tidy up.", reads), said) == 1
    assert said in converse(host, "Tidy up.", *search, (recall, {"query": "heron"}))[-1]
    assert "Kept 0 new turns" in project.mem("conversations", "import").out or host not in IMPORTED
    project.run("rm", "-r", ".git/gitmem/conversations")
    assert ("Kept 3 new turns" in project.mem("conversations", "import").out) == (host in IMPORTED)
