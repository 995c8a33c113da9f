"""Settings for coding agents' hooks. None can come from a repository."""

from gitmem.config.setting import Setting

SETTINGS: tuple[Setting, ...] = ()
