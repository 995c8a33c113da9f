"""Settings for lint, the graph, routes, verify and review, all of which a team may set."""

from gitmem.config.setting import Setting

SETTINGS = (
    Setting("lint.disable", [], "Rules to switch off", team=True),
    Setting("graph.enabled", True, "Redraw the graph when entries change", team=True),
    Setting("graph.output", "", "A tracked file for the graph, in place of .state/", team=True),
    Setting("routes.enabled", True, "Keep routes current when pipelines change", team=True),
    Setting(
        "routes.target",
        "auto",
        "Which instruction files get routes",
        team=True,
        choices=("auto", "all", "claude", "agents"),
    ),
    Setting("routes.files", [], "Files that get routes, in place of the target's", team=True),
    Setting(
        "verify.on_commit",
        "warning",
        "What it is when a commit changes cited code",
        team=True,
        choices=("warning", "error", "off"),
    ),
    Setting("review.due_days", 7, "Days until a short-term entry is due", team=True),
    Setting("review.remind", True, "Mention due entries after a commit, once a day", team=True),
)
