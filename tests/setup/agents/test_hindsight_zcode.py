import json

import pytest

from gitmem.agents.event import settings
from gitmem.agents.hosts import CLAUDE, ZCODE
from tests.support.http import reply, serve

EVERY_KEY = {
    "hindsightApiUrl": "http://127.0.0.1:1",
    "hindsightApiToken": "key",
    "apiPort": 9078,
    "daemonIdleTimeout": 60,
    "embedVersion": "1.1.0",
    "embedPackagePath": "~/embed",
    "llmProvider": "ollama",
    "llmModel": "small",
    "llmApiKeyEnv": "MY_KEY",
    "bankId": "mine",
    "bankIdPrefix": "team",
    "dynamicBankId": True,
    "dynamicBankGranularity": ["user"],
    "agentName": "helper",
    "bankMission": "Remember.",
    "retainMission": "Extract.",
    "autoRecall": False,
    "recallBudget": "low",
    "recallMaxTokens": 99,
    "recallTimeout": 4,
    "recallContextTurns": 2,
    "recallMaxQueryChars": 50,
    "recallTypes": ["observation"],
    "recallRoles": ["user"],
    "recallPromptPreamble": "Before:",
    "autoRetain": True,
    "retainRoles": ["assistant"],
    "retainEveryNTurns": 3,
    "retainContext": "work",
    "retainTags": ["{bank_id}"],
    "retainMetadata": {"a": "b"},
    "debug": True,
}


def put(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n")
    return path


@pytest.fixture
def old_install(home):
    """ZCode's config as hindsight-zcode leaves it, with its plugin enabled as well."""
    scripts = {"SessionStart": "session_start", "UserPromptSubmit": "recall", "Stop": "retain"}
    folder = home / ".zcode/hooks/hindsight"
    events = {
        event: [{"hooks": [{"command": "python3", "args": [f"{folder}/scripts/{name}.py"]}]}]
        for event, name in scripts.items()
    }
    put(folder / "settings.json", {"version": "0.1.0", "bankId": "zcode", "autoRetain": True})
    plugins = {"enabledPlugins": {"hindsight-zcode@hindsight": True, "other@market": True}}
    hooks = {"enabled": True, "maxOutputBytes": 32768, "events": events}
    return put(home / ".zcode/cli/config.json", {"hooks": hooks, "plugins": plugins})


def test_install_replaces_its_hooks_and_keeps_its_bank(project, home, old_install):
    seeded = {"hindsightApiUrl": "http://127.0.0.1:1", "hindsightApiToken": "key"}
    own = put(home / ".hindsight/zcode.json", seeded)
    before = own.read_bytes()

    result = project.mem("install", "zcode")

    assert "scripts" not in old_install.read_text()
    switches = json.loads(old_install.read_text())["plugins"]["enabledPlugins"]
    assert switches == {"hindsight-zcode@hindsight": False, "other@market": True}
    assert "Conversations are sent to Hindsight" in result.out
    assert (own.read_bytes(), own.stat().st_mode & 0o777) == (before, 0o600)
    assert settings(ZCODE, None)["hindsight.bank_id"] == "zcode"
    assert settings(CLAUDE, None)["hindsight.api_url"] == ""


def test_a_value_tuned_in_its_installed_settings_is_carried_over(project, home, old_install):
    tuned = {"bankId": "ours", "recallBudget": "low", "recallTimeout": 10, "agentName": "zcode"}
    put(home / ".zcode/hooks/hindsight/settings.json", tuned)
    own = put(home / ".hindsight/zcode.json", {"recallBudget": "high"})
    assert "Copied bankId" in project.mem("install", "zcode").out
    assert json.loads(own.read_text()) == {"recallBudget": "high", "bankId": "ours"}


def test_every_key_is_read_and_those_without_effect_are_named(project, home, monkeypatch):
    put(home / ".hindsight/zcode.json", {**EVERY_KEY, "retainMode": "full"})
    config = settings(ZCODE, None)
    from_file = [key for key, origin in config.origins.items() if origin.endswith("zcode.json")]
    assert len(from_file) == len(EVERY_KEY)
    warnings = project.mem("install", "zcode").err.splitlines()
    assert len(warnings) == 2
    assert "retainMode has no effect" in warnings[0]
    assert "daemonIdleTimeout has no effect" in warnings[1]
    monkeypatch.setenv("HINDSIGHT_AUTO_RETAIN", "false")
    assert (
        "not sent to Hindsight; $HINDSIGHT_AUTO_RETAIN says so"
        in project.mem("install", "zcode").out
    )


def test_a_new_server_replaces_the_old_one_and_never_gets_its_key(project, home):
    old = {"hindsightApiUrl": "http://127.0.0.1:1", "hindsightApiToken": "old", "bankId": "mine"}
    put(home / ".hindsight/zcode.json", old)
    with serve(lambda _: reply(200, {"banks": []})) as server:
        assert project.mem("install", "zcode", "--api-url", server.url).code == 0
    config = settings(ZCODE, None)
    values = [config[f"hindsight.{key}"] for key in ("api_url", "api_token", "bank_id")]
    assert values == [server.url, "", "mine"]


def test_retain_and_no_retain_outrank_what_zcode_json_said(project, home):
    own = put(home / ".hindsight/zcode.json", {"hindsightApiUrl": "http://127.0.0.1:1"})
    assert "run `git mem install zcode --no-retain`" in project.mem("install", "zcode").out
    assert "are not sent to Hindsight" in project.mem("install", "zcode", "--no-retain").out
    assert json.loads(own.read_text())["autoRetain"] is False
    assert "are not sent to Hindsight" in project.mem("install", "zcode").out
    assert "are sent to Hindsight" in project.mem("install", "zcode", "--retain").out


def test_no_retain_creates_no_zcode_json_which_would_start_a_daemon(project, home):
    project.mem("install", "zcode", "--no-retain")
    assert not (home / ".hindsight").exists()


def test_a_project_install_warns_of_the_hooks_that_it_cannot_replace(project, old_install):
    before = old_install.read_bytes()
    assert "hindsight-zcode's hooks" in project.mem("install", "zcode", "--project").err
    assert old_install.read_bytes() == before


def test_pensieves_hooks_are_named_and_left(project, home):
    line = 'bash "/skills/pensieve/.src/scripts/run-hook.sh" explore-prehook.sh'
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": line}]}]}
    config = put(home / ".claude/settings.json", {"hooks": hooks})
    assert "Pensieve's hooks" in project.mem("install", "claude").err
    assert json.loads(config.read_text())["hooks"]["PreToolUse"] == hooks["PreToolUse"]
