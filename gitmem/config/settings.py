"""Every setting, by section, and how a value is read as its type."""

import json
from typing import Any, Generic, TypeVar

from gitmem.text import globs

T = TypeVar("T")

_TRUTH = {"true": True, "1": True, "yes": True, "on": True}
_TRUTH |= {"false": False, "0": False, "no": False, "off": False}
_EXPECTED = {
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    str: "text",
    list: "a list of text",
    dict: "a table",
}

ZCODE_PROFILE = "zcode"
# The defaults of hindsight-zcode. They apply to ZCode's hooks where its config file exists.
ZCODE_DEFAULTS = {
    "hindsight.daemon": True,
    "hindsight.profile": ZCODE_PROFILE,
    "hindsight.bank_id": "zcode",
    "hindsight.recall_timeout": 10.0,
}
_BANK_MISSION = (
    "You are the memory of a software project. Answer from its recorded decisions, commits and "
    "conversations, give the reasons that they state, and say when they do not cover a question."
)
_RETAIN_MISSION = (
    "Keep what will help someone change this code later: decisions and their reasons, rejected "
    "alternatives, traps and conventions. Leave out routine steps."
)
_PREAMBLE = (
    "These memories may bear on the prompt. Use those that do, and prefer the newer of two "
    "that disagree."
)


class ConfigSection:
    """A group of settings, each read as an attribute of its own type."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values


class Setting(Generic[T]):
    """One attribute of a section. The default's type is the setting's type.

    Its `key` is `section.name`, and `GITMEM_SECTION_NAME` always sets it. With `env`, so does
    `HINDSIGHT_NAME`. With `zcode`, so does `~/.hindsight/zcode.json`, under the name in camel case
    or the one given. Only a `team` setting can come from a repository's own config.
    """

    def __init__(
        self,
        default: T,
        summary: str,
        *,
        team: bool = False,
        env: bool = False,
        zcode: bool | str = False,
        choices: tuple[str, ...] = (),
        secret: bool = False,
    ) -> None:
        self.default, self.summary, self.choices = default, summary, choices
        self.team, self.secret = team, secret
        self._has_env, self._zcode = env, zcode

    def __set_name__(self, section: type, name: str) -> None:
        self.key = f"{section.__name__.lower()}.{name}"
        self.variable = "GITMEM_" + self.key.upper().replace(".", "_")
        self.env = f"HINDSIGHT_{name.upper()}" if self._has_env else ""
        camel_case = name[0] + name.title().replace("_", "")[1:]
        self.zcode = camel_case if self._zcode is True else self._zcode or ""

    def __get__(self, section: ConfigSection, owner: type) -> T:
        value: T = section.values[self.key]
        return value

    def read(self, value: Any) -> Any:
        """Convert a value to this setting's type, or raise ValueError with what was expected."""
        kind = type(self.default)
        try:
            value = _convert(kind, value.strip() if isinstance(value, str) else value)
        except (KeyError, OverflowError, TypeError, ValueError):
            raise ValueError(_EXPECTED[kind]) from None
        if not self.choices:
            return value
        spelled = {choice.lower(): choice for choice in self.choices}
        try:
            return [spelled[v.lower()] for v in value] if kind is list else spelled[value.lower()]
        except KeyError:
            raise ValueError("one of " + ", ".join(self.choices)) from None


def _convert(kind: type, value: Any) -> Any:
    if kind is bool:
        return _TRUTH[str(value).lower()]
    if kind in (int, float) and not isinstance(value, bool):
        number = float(value)
        if 0 <= number < float("inf") and kind(number) == number:
            return kind(number)
    elif kind is list:
        items = globs.split(value) if isinstance(value, str) else value
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return [item.strip() for item in items if item.strip()]
    elif kind is dict and isinstance(value, str):
        return dict(json.loads(value))
    elif type(value) is kind and kind in (str, dict):
        return value
    raise ValueError


class Lint(ConfigSection):
    disable = Setting(list[str](), "Rules to switch off", team=True)


class Graph(ConfigSection):
    enabled = Setting(True, "Redraw the graph when entries change", team=True)
    output = Setting("", "A tracked file for the graph, in place of .state/", team=True)


class Routes(ConfigSection):
    enabled = Setting(True, "Keep routes current when pipelines change", team=True)
    target = Setting(
        "auto",
        "Which instruction files get routes",
        team=True,
        choices=("auto", "all", "claude", "agents"),
    )
    files = Setting(list[str](), "Files that get routes, in place of the target's", team=True)
    maxims = Setting(False, "Also list each live maxim in the block", team=True)
    maxims_budget = Setting(4000, "The most bytes that those lines take", team=True)
    reviewers = Setting(
        list[str](),
        "Review bots that get the maxims and decisions",
        team=True,
        choices=("copilot", "bugbot", "claude"),
    )


class Records(ConfigSection):
    paths = Setting(
        list[str](), "If set, the only records and instruction files to read, as globs", team=True
    )


class Verify(ConfigSection):
    on_commit = Setting(
        "warning",
        "What it is when a commit changes cited code",
        team=True,
        choices=("warning", "error", "off"),
    )


class Hooks(ConfigSection):
    time_budget = Setting(5.0, "Seconds until a git hook drops optional work; 0 never", team=True)


class Review(ConfigSection):
    due_days = Setting(7, "Days until a short-term entry is due", team=True)
    remind = Setting(True, "Mention due entries after a commit, once a day", team=True)


class Capture(ConfigSection):
    threshold = Setting(0.6, "The score that a change needs to become a draft", team=True)
    max_unreviewed = Setting(20, "Drafts until the hook takes only markers", team=True)


class Recall(ConfigSection):
    """The local search."""

    inject_mined = Setting(False, "Let agents' hooks hand over drafts that were mined, unreviewed")
    semantic = Setting(False, "Search by meaning too; set by `git mem index --semantic`")
    model = Setting("Xenova/all-MiniLM-L6-v2", "Its model: a name at Hugging Face, or a folder")


class Hindsight(ConfigSection):
    api_url = Setting("", "The server", env=True, zcode="hindsightApiUrl")
    api_token = Setting("", "The server's key", env=True, zcode="hindsightApiToken", secret=True)
    daemon = Setting(False, "With no api_url, use a local server and start it if need be")
    api_port = Setting(9077, "The local server's port", env=True, zcode=True)
    profile = Setting("gitmem", "The hindsight-embed profile that holds the daemon's data")
    embed_version = Setting("latest", "The hindsight-embed to run", env=True, zcode=True)
    embed_package_path = Setting(
        "", "A checkout of hindsight-embed to run instead", env=True, zcode=True
    )
    daemon_idle_timeout = Setting(
        0,
        "Idle seconds until the daemon stops; no effect from Hindsight 1.1 on",
        env=True,
        zcode=True,
    )
    llm_provider = Setting("", "The daemon's LLM provider", env=True, zcode=True)
    llm_model = Setting("", "The daemon's model", env=True, zcode=True)
    llm_api_key_env = Setting("", "The variable with that provider's key", zcode=True)
    bank_id = Setting("", "One bank, in place of coding-agent::<repository>", env=True, zcode=True)
    bank_id_prefix = Setting("", "Put before the bank's name, with a dash", zcode=True)
    dynamic_bank_id = Setting(
        False, "Name the bank from dynamic_bank_granularity", env=True, zcode=True
    )
    dynamic_bank_granularity = Setting(
        ["agent", "project"],
        "The parts of a dynamic bank's name",
        zcode=True,
        choices=("agent", "project", "gitProject", "session", "user"),
    )
    agent_name = Setting("", "The agent part; by default the host's name", env=True, zcode=True)
    user_id = Setting("anonymous", "The user part", env=True)
    bank_mission = Setting(_BANK_MISSION, "Guides reflect", env=True, zcode=True)
    retain_mission = Setting(_RETAIN_MISSION, "Guides fact extraction", zcode=True)
    recall_budget = Setting(
        "mid", "How hard the server searches", env=True, zcode=True, choices=("low", "mid", "high")
    )
    recall_max_tokens = Setting(1024, "The most text to take from the server", env=True, zcode=True)
    recall_timeout = Setting(3.0, "Seconds to wait for it", env=True, zcode=True)
    recall_max_query_chars = Setting(
        800, "The longest query to send; 0 for no limit", env=True, zcode=True
    )
    recall_types = Setting(
        ["world", "experience"],
        "The kinds of memory to ask for",
        zcode=True,
        choices=("world", "experience", "observation"),
    )
    recall_min_relevance = Setting(0.01, "The least score from the server's reranker")
    recall_min_similarity = Setting(0.3, "The least cosine, on a server with no reranker")


class Agents(ConfigSection):
    """Coding agents' hooks."""

    auto_recall = Setting(True, "Recall on every prompt", env=True, zcode=True)
    recall_limit = Setting(5, "The most memories that one prompt gets")
    recall_context_turns = Setting(
        1, "Turns that make the query, this prompt included", env=True, zcode=True
    )
    recall_roles = Setting(
        ["user", "assistant"], "Whose earlier messages join the query", zcode=True
    )
    recall_preamble = Setting(
        _PREAMBLE, "The sentence before recalled memories", zcode="recallPromptPreamble"
    )
    keep_hosts = Setting(list[str](), "Agents whose conversations are kept, and who are handed any")
    no_keep_hosts = Setting(list[str](), "Agents for which `install` leaves that off")
    retain_hosts = Setting(list[str](), "Agents whose conversations go to Hindsight")
    auto_retain = Setting(
        False, "If set, turns retaining on or off for every agent", env=True, zcode=True
    )
    retain_roles = Setting(["user", "assistant"], "Whose messages are retained", zcode=True)
    retain_every_n_turns = Setting(1, "Turns in one document", zcode=True)
    retain_context = Setting(
        "", "A retained turn's context; empty means the agent's name", zcode=True
    )
    retain_tags = Setting(["{session_id}"], "A retained turn's tags", zcode=True)
    retain_metadata = Setting(dict[str, object](), "A retained turn's metadata", zcode=True)
    debug = Setting(False, "Have hooks explain themselves on standard error", env=True, zcode=True)


class Llm(ConfigSection):
    """The optional model."""

    backend = Setting(
        "auto",
        "How to reach the model; auto takes llm.command, else llm.url as OpenAI-compatible",
        choices=("auto", "openai", "anthropic", "command", "claude", "codex", "gemini"),
    )
    url = Setting("", "The API's base URL, such as http://localhost:11434/v1")
    model = Setting("", "The model's name at that API")
    api_key = Setting("", "The key for that API", secret=True)
    command = Setting("", "A program that reads a prompt and prints the answer")
    timeout = Setting(120.0, "Seconds to wait for an answer; unless set, an agent gets 600")
    max_input_chars = Setting(24_000, "The most text that one request carries")
    max_tokens = Setting(4096, "The longest answer that an API may give")
    on_commit = Setting(False, "Ask the model, detached, about commits that gave no draft")
