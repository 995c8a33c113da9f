"""Taking over from hindsight-zcode: its hooks, its plugin and its settings."""

import os

from gitmem.agents.hosts import Json
from gitmem.config.load import SETTINGS, ZCODE_FILE
from gitmem.config.settings import ZCODE_DEFAULTS
from gitmem.setup import configfile
from gitmem.setup.agents.parts import HooksPart

SCRIPTS = "/hooks/hindsight/scripts/"
_PLUGIN = "hindsight-zcode@"
_URL, _TOKEN, _RETAIN = "hindsightApiUrl", "hindsightApiToken", "autoRetain"
# Its stock wording differs from ours, so we cannot tell whether a user changed these.
_PROSE = ("bankMission", "retainMission", "recallPromptPreamble")
_STOCK = {_RETAIN: True, "agentName": "zcode", "retainContext": "zcode"}


def retire(hooks: HooksPart, value: Json) -> tuple[Json, list[str]]:
    """A ZCode config without hindsight-zcode, and a line for each change."""
    cleaned = hooks.without(value, lambda line: SCRIPTS in line.replace("\\", "/"))
    done = ["Replaced hindsight-zcode's hooks"] if cleaned != value else []
    switches = configfile.value_at(value, "plugins", "enabledPlugins")
    if isinstance(switches, dict):
        off = {name: False for name, on in switches.items() if on and name.startswith(_PLUGIN)}
        cleaned = cleaned | {"plugins": value["plugins"] | {"enabledPlugins": switches | off}}
        done += [f"Disabled the plugin {name}, so that nothing runs twice" for name in off]
    return cleaned, done + (_adopt_settings() if done else [])


def _read(name: str) -> configfile.ConfigFile:
    return configfile.read(os.path.expanduser(name), name, comments=False)


def _adopt_settings() -> list[str]:
    """Gather hindsight-zcode's settings in zcode.json, whose presence keeps its defaults."""
    user, installed = _read(ZCODE_FILE), _read("~/.zcode/hooks/hindsight/settings.json")
    stock = {s.zcode: ZCODE_DEFAULTS.get(key, s.default) for key, s in SETTINGS.items() if s.zcode}
    tuned = {
        name: value
        for name, value in installed.value.items()
        if name in stock
        and name not in _PROSE
        and user.value.get(name) is None
        and value not in (None, (stock | _STOCK)[name])
    }
    user = user.with_text(user.text or "{}\n").with_value(user.value | tuned)
    user.save(None if os.path.exists(user.path) else 0o600)
    return [f"Copied {', '.join(tuned)} from {installed.name} to {user.name}"] if tuned else []


def save_choices(url: str | None, token: str | None, retain: bool | None) -> list[str]:
    """Repeat the user's new choices in zcode.json, which outranks our own config.

    `url` is None if no server was named, and "" for the daemon.
    """
    file = _read(ZCODE_FILE)
    if not os.path.exists(file.path):
        return []
    old, value = file.value, dict(file.value)
    if url is not None and (old.get(_URL), old.get(_TOKEN)) != (None, None):
        value[_URL] = url
        # A key is never offered to a server that it was not given for.
        if token or (_TOKEN in old and str(old.get(_URL) or "").rstrip("/") != url):
            value[_TOKEN] = token
    # hindsight-zcode retains by default, so a yes need only overwrite an explicit value.
    if retain is False or (retain and old.get(_RETAIN) is not None):
        value[_RETAIN] = retain
    if value.get(_TOKEN):
        os.chmod(file.path, 0o600)
    return [f"Updated {file.name} too"] if file.with_value(value).save() else []
