"""Settings for the Hindsight server. None can come from a repository."""

from typing import Any

from gitmem.config.setting import Setting

ZCODE_PROFILE = "zcode"
# What hindsight-zcode did unasked. They apply to ZCode's hooks where its config file exists.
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


def _row(
    name: str, default: Any, summary: str, env: str = "", zcode: str = "", **more: Any
) -> Setting:
    env = env and f"HINDSIGHT_{env}"
    return Setting(f"hindsight.{name}", default, summary, env=env, zcode=zcode, **more)


SETTINGS = (
    _row("api_url", "", "The server", "API_URL", "hindsightApiUrl"),
    _row("api_token", "", "The server's key", "API_TOKEN", "hindsightApiToken", secret=True),
    _row("daemon", False, "With no api_url, use a local server and start it if need be"),
    _row("api_port", 9077, "The local server's port", "API_PORT", "apiPort"),
    _row("profile", "gitmem", "The hindsight-embed profile that holds the daemon's data"),
    _row("embed_version", "latest", "The hindsight-embed to run", "EMBED_VERSION", "embedVersion"),
    _row(
        "embed_package_path",
        "",
        "A checkout of hindsight-embed to run instead",
        "EMBED_PACKAGE_PATH",
        "embedPackagePath",
    ),
    _row(
        "daemon_idle_timeout",
        0,
        "Idle seconds until the daemon stops; no effect from Hindsight 1.1 on",
        "DAEMON_IDLE_TIMEOUT",
        "daemonIdleTimeout",
    ),
    _row("llm_provider", "", "The daemon's LLM provider", "LLM_PROVIDER", "llmProvider"),
    _row("llm_model", "", "The daemon's model", "LLM_MODEL", "llmModel"),
    _row("llm_api_key_env", "", "The variable with that provider's key", zcode="llmApiKeyEnv"),
    _row("bank_id", "", "One bank, in place of coding-agent::<repository>", "BANK_ID", "bankId"),
    _row("bank_id_prefix", "", "Put before the bank's name, with a dash", zcode="bankIdPrefix"),
    _row(
        "dynamic_bank_id",
        False,
        "Name the bank from dynamic_bank_granularity",
        "DYNAMIC_BANK_ID",
        "dynamicBankId",
    ),
    _row(
        "dynamic_bank_granularity",
        ["agent", "project"],
        "The parts of a dynamic bank's name",
        zcode="dynamicBankGranularity",
        choices=("agent", "project", "gitProject", "session", "user"),
    ),
    _row("agent_name", "", "The agent part; by default the host's name", "AGENT_NAME", "agentName"),
    _row("user_id", "anonymous", "The user part", "USER_ID"),
    _row("bank_mission", _BANK_MISSION, "Guides reflect", "BANK_MISSION", "bankMission"),
    _row("retain_mission", _RETAIN_MISSION, "Guides fact extraction", zcode="retainMission"),
    _row(
        "recall_budget",
        "mid",
        "How hard the server searches",
        "RECALL_BUDGET",
        "recallBudget",
        choices=("low", "mid", "high"),
    ),
    _row(
        "recall_max_tokens",
        1024,
        "The most text to take from the server",
        "RECALL_MAX_TOKENS",
        "recallMaxTokens",
    ),
    _row("recall_timeout", 3.0, "Seconds to wait for it", "RECALL_TIMEOUT", "recallTimeout"),
    _row(
        "recall_max_query_chars",
        800,
        "The longest query to send; 0 for no limit",
        "RECALL_MAX_QUERY_CHARS",
        "recallMaxQueryChars",
    ),
    _row(
        "recall_types",
        ["world", "experience"],
        "The kinds of memory to ask for",
        zcode="recallTypes",
        choices=("world", "experience", "observation"),
    ),
    _row("recall_min_similarity", 0.3, "The least cosine between a query and a memory"),
)
