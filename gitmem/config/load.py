"""Reading settings from defaults, files, the environment and flags, and saving the user's."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gitmem.config import settings
from gitmem.config.settings import ConfigSection, Setting
from gitmem.errors import GitmemError
from gitmem.system import files

SETTINGS: dict[str, Setting[Any]] = {
    setting.key: setting
    for section in ConfigSection.__subclasses__()
    for setting in vars(section).values()
    if isinstance(setting, Setting)
}
TEAM_FILE = ".pensieve/config.toml"
ZCODE_FILE = "~/.hindsight/zcode.json"
DEFAULT = "default"


class Config:
    """Every setting's value, as in `config.lint.disable`, and where each came from."""

    def __init__(self) -> None:
        self._values = {key: setting.default for key, setting in SETTINGS.items()}
        self.origins = dict.fromkeys(SETTINGS, DEFAULT)
        self.warnings: list[str] = []
        self.lint = settings.Lint(self._values)
        self.graph = settings.Graph(self._values)
        self.routes = settings.Routes(self._values)
        self.records = settings.Records(self._values)
        self.verify = settings.Verify(self._values)
        self.hooks = settings.Hooks(self._values)
        self.review = settings.Review(self._values)
        self.capture = settings.Capture(self._values)
        self.recall = settings.Recall(self._values)
        self.hindsight = settings.Hindsight(self._values)
        self.agents = settings.Agents(self._values)
        self.llm = settings.Llm(self._values)

    def __getitem__(self, key: str) -> object:
        return self._values[key]

    def is_set(self, key: str) -> bool:
        return self.origins[key] != DEFAULT

    def set(self, key: str, value: Any, origin: str) -> None:
        try:
            self._values[key] = SETTINGS[key].read(value)
        except ValueError as expected:
            shown = "" if SETTINGS[key].secret else f" {value!r}"
            cause = f"{origin}: {key} has the wrong value{shown}"
            raise GitmemError(cause, f"make it {expected}") from None
        self.origins[key] = origin


def user_file() -> str:
    return os.path.join(files.user_folder("XDG_CONFIG_HOME", "~/.config"), "config.toml")


def load_team(root: str | None) -> Config:
    """The defaults and the repository's own settings. `root` is the work tree, if there is one."""
    config = Config()
    if root is not None and os.path.lexists(team_file := os.path.join(root, TEAM_FILE)):
        if not files.inside(root, team_file):
            raise GitmemError(f"{TEAM_FILE} leads outside the work tree", "make it a real file")
        _apply_toml(config, team_file, TEAM_FILE)
    return config


def load(root: str | None, *, zcode: bool = False, flags: Mapping[str, Any] = {}) -> Config:
    """Apply each source in turn, so that the later wins. A flag that is None was not given."""
    config = load_team(root)
    _apply_toml(config, user_file(), user_file())
    if zcode:
        _apply_zcode(config)
    for key, setting in SETTINGS.items():
        for variable in (setting.env, setting.variable):
            if variable and (value := os.environ.get(variable)):
                # Hindsight's tools share their variables with us, and read any other word as false.
                if variable == setting.env and isinstance(setting.default, bool):
                    value = str(value.strip().lower() in ("true", "1", "yes", "on"))
                config.set(key, value, f"${variable}")
    for key, value in flags.items():
        if value is not None:
            config.set(key, value, "command line")
    return config


def read_toml(path: str, name: str) -> dict[str, Any]:
    """The values in one file, by key. A missing file has none."""
    file = files.read_text(path, name)
    if file is None:
        return {}
    import tomllib

    try:
        return dict(_flatten(tomllib.loads(files.with_lf(file.text))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GitmemError(f"{name} is not valid TOML: {error}", _fix(file.text, error)) from None


def _fix(text: str, error: Exception) -> str:
    """Say how to fix the file. A pasted space or quote can look like the plain one."""
    for line, column in re.findall(r"at line (\d+), column (\d+)", str(error)):
        character = files.with_lf(text).split("\n")[int(line) - 1][int(column) - 1 : int(column)]
        if not character.isascii():
            return f"replace the character U+{ord(character):04X} there with a plain space or quote"
    return "fix that line"


def _apply_toml(config: Config, path: str, name: str) -> None:
    for key, value in read_toml(path, name).items():
        if key not in SETTINGS:
            config.warnings.append(f"{name}: unknown key {key}; {suggestion(key)}")
        elif name == TEAM_FILE and not SETTINGS[key].team:
            cause = f"{name}: {key} is ignored, because a repository may not set it"
            config.warnings.append(f"{cause}; put it in {user_file()}")
        else:
            config.set(key, value, name)


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _flatten(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for section, table in document.items():
        if isinstance(table, dict):
            yield from ((plain_key(f"{section}.{key}"), value) for key, value in table.items())
        else:
            yield plain_key(section), table


def suggestion(key: str) -> str:
    """The next step for someone who wrote an unknown key."""
    import difflib

    close = difflib.get_close_matches(key, list(SETTINGS), n=1, cutoff=0.5)
    return f"did you mean {close[0]}?" if close else "`git mem config` lists the keys"


def read_zcode() -> dict[str, Any]:
    file = files.read_text(os.path.expanduser(ZCODE_FILE), ZCODE_FILE)
    try:
        document = json.loads(file.text) if file else {}
    except (ValueError, RecursionError) as error:
        raise GitmemError(f"{ZCODE_FILE} is not valid JSON: {error}", "fix that line") from None
    if not isinstance(document, dict):
        raise GitmemError(f"{ZCODE_FILE} is not a JSON object", "put its settings between { and }")
    return document


def _apply_zcode(config: Config) -> None:
    keys = {setting.zcode: key for key, setting in SETTINGS.items() if setting.zcode}
    for name, value in read_zcode().items():
        if name not in keys:
            config.warnings.append(f"{ZCODE_FILE}: {name} has no effect")
        elif value is not None:
            config.set(keys[name], value, ZCODE_FILE)


def save_user(values: Mapping[str, Any]) -> bool:
    """Set keys in the user's file, or remove those given None, and return whether it changed."""
    import tomlkit

    path = user_file()
    with files.user_lock():
        # A file that does not parse raises here, and is left alone.
        read_toml(path, path)
        file = files.read_text(path) or files.Text("")
        document = tomlkit.parse(files.with_lf(file.text))  # Unlike tomllib, it keeps comments.
        for key, value in values.items():
            section, name = key.split(".")
            section = _as_spelled(document, section)
            if value is None:
                table = document.get(section, {})
                table.pop(_as_spelled(table, name), None)
            else:
                table = document.setdefault(section, tomlkit.table())
                table[_as_spelled(table, name)] = value
        text = tomlkit.dumps(document).replace("\n", files.newline_of(file.text))
        return bool(text or file.text) and files.write(path, file.encode(text), mode=0o600)


def _as_spelled(table: Mapping[str, Any], key: str) -> str:
    return next((written for written in table if plain_key(written) == key), key)
