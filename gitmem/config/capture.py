"""Settings for learning from commits."""

from gitmem.config.setting import Setting

SETTINGS = (
    Setting("capture.threshold", 0.6, "The score that a change needs to become a draft", team=True),
    Setting("capture.max_unreviewed", 20, "Drafts until the hook takes only markers", team=True),
)
