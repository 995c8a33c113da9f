"""Settings for coding agents' hooks. None can come from a repository."""

from gitmem.config.setting import Setting

SETTINGS = (
    Setting(
        "agents.auto_recall",
        True,
        "Recall on every prompt",
        env="HINDSIGHT_AUTO_RECALL",
        zcode="autoRecall",
    ),
    Setting("agents.recall_limit", 5, "The most memories that one prompt gets"),
    Setting(
        "agents.recall_context_turns",
        1,
        "Turns that make the query, this prompt included",
        env="HINDSIGHT_RECALL_CONTEXT_TURNS",
        zcode="recallContextTurns",
    ),
    Setting(
        "agents.recall_roles",
        ["user", "assistant"],
        "Whose earlier messages join the query",
        zcode="recallRoles",
    ),
    Setting(
        "agents.recall_preamble",
        "These memories may bear on the prompt. Use those that do, and prefer the newer of two "
        "that disagree.",
        "The sentence before recalled memories",
        zcode="recallPromptPreamble",
    ),
    Setting("agents.retain_hosts", [], "Agents whose conversations go to Hindsight"),
    Setting(
        "agents.auto_retain",
        False,
        "If set, turns retaining on or off for every agent",
        env="HINDSIGHT_AUTO_RETAIN",
        zcode="autoRetain",
    ),
    Setting(
        "agents.retain_roles",
        ["user", "assistant"],
        "Whose messages are retained",
        zcode="retainRoles",
    ),
    Setting("agents.retain_every_n_turns", 1, "Turns in one document", zcode="retainEveryNTurns"),
    Setting(
        "agents.retain_context",
        "",
        "A retained turn's context; empty means the agent's name",
        zcode="retainContext",
    ),
    Setting("agents.retain_tags", ["{session_id}"], "A retained turn's tags", zcode="retainTags"),
    Setting("agents.retain_metadata", {}, "A retained turn's metadata", zcode="retainMetadata"),
    Setting(
        "agents.debug",
        False,
        "Have hooks explain themselves on standard error",
        env="HINDSIGHT_DEBUG",
        zcode="debug",
    ),
)
