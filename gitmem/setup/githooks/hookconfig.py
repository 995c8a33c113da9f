"""Our part of the config of pre-commit or prek: finding, adding, pinning and removing it."""

import os
import re
from typing import Any, NamedTuple

from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.setup import configfile
from gitmem.setup.configfile import ConfigFile
from gitmem.setup.githooks import scripts
from gitmem.setup.githooks.scripts import POST_COMMIT, PRE_COMMIT, STAGES
from gitmem.setup.origin import Pin
from gitmem.system import files

FILE = ".pre-commit-config.yaml"
# In the order in which prek looks for them. pre-commit reads only FILE.
_FILES = ("prek.toml", FILE, ".pre-commit-config.yml")
STAGE_OF = {
    "gitmem": PRE_COMMIT,
    "gitmem-lint": PRE_COMMIT,
    "gitmem-check": PRE_COMMIT,
    "gitmem-graph": PRE_COMMIT,
    "gitmem-sync-instructions": PRE_COMMIT,
    "gitmem-post-commit": POST_COMMIT,
    "gitmem-self-improve": POST_COMMIT,
    "gitmem-retain": POST_COMMIT,
}
_TYPES, _DEFAULT_STAGES = "default_install_hook_types", "default_stages"
_DEFAULT_COMMENT = "# Keeps hooks that name no stages from running again at post-commit."
# Every other stage, because anyone may have installed any of them.
_OTHER_STAGES = [
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-checkout"),
    *("post-merge", "post-rewrite", "pre-rebase", "pre-push", "manual"),
]
# Before pre-commit 3.2. Later versions take these names too, with a warning.
_OLD_NAMES = {PRE_COMMIT: "commit", "pre-merge-commit": "merge-commit", "pre-push": "push"}
_OLD_OTHER_STAGES = [_OLD_NAMES.get(name, name) for name in _OTHER_STAGES if name != "pre-rebase"]
# A hook that never runs at a commit. prek refuses every commit if a config has no hook at all.
PLACEHOLDER = {"repo": "meta", "hooks": [{"id": "identity", "stages": ["manual"]}]}
# Git sets GIT_INDEX_FILE for a real commit, and `pre-commit run` in a CI job does not.
_LOCAL_HOOKS = {
    "gitmem": (
        "gitmem",
        """sh -c 'command -v git-mem >/dev/null && git-mem hook pre-commit "$@" && exit; """
        "git-mem --version >/dev/null 2>&1 && exit 1; "
        'echo "gitmem: warning: git-mem is not on PATH or cannot start, so nothing was checked"; '
        """test -n "$GIT_INDEX_FILE" && test -z "$CI"' --""",
    ),
    "gitmem-post-commit": (
        "gitmem (after the commit)",
        """sh -c '! command -v git-mem >/dev/null || exec git-mem hook post-commit "$@"' --""",
    ),
}


class Configured(NamedTuple):
    """Our hooks in a config, and the stages at which its other hooks ask to run.

    `pin` is None for `repo: local`.
    """

    ids: list[str]
    pin: Pin | None
    other_stages: set[str]
    has_old_stage_names: bool

    @property
    def stages(self) -> list[str]:
        return [stage for stage in STAGES if stage in map(STAGE_OF.get, self.ids)]


def read(repo: Repo) -> ConfigFile:
    """The config that this clone's framework reads. One that is not there yet is empty."""
    present = [name for name in _FILES if os.path.lexists(os.path.join(repo.root, name))]
    name = present[0] if present else FILE
    if FILE in present[1:] and scripts.find(repo)[PRE_COMMIT].runner == scripts.FRAMEWORK:
        name = FILE
    return configfile.read(repo.path(name), name)


def configured(file: ConfigFile) -> Configured:
    ids, pin, has_old_names, others = [], None, False, set[str]()
    default = file.value.get(_DEFAULT_STAGES) or file.value.get(_TYPES) or [PRE_COMMIT]
    new_names = {old: new for new, old in _OLD_NAMES.items()}
    try:
        for source in file.value.get("repos") or []:
            for hook in source.get("hooks") or []:
                stages = hook.get("stages") or default
                if hook.get("id") not in STAGE_OF:
                    others.update(new_names.get(stage, stage) for stage in stages)
                    continue
                ids.append(hook["id"])
                has_old_names = has_old_names or "commit" in stages
                if source.get("repo") != "local":
                    pin = Pin(source.get("repo", ""), source.get("rev", ""))
    except (AttributeError, TypeError):
        cause = f"{file.name} is not a pre-commit config"
        raise GitmemError(cause, "see what `pre-commit validate-config` says") from None
    return Configured(ids, pin, others, has_old_names and pin is None)


def newly_active_stages(before: ConfigFile, after: ConfigFile) -> list[str]:
    """The stages that an edit has pre-commit install, and at which other hooks then run too."""
    old, new = (file.value.get(_TYPES) or [PRE_COMMIT] for file in (before, after))
    return [stage for stage in new if stage not in old and stage in configured(after).other_stages]


def with_hooks(file: ConfigFile, pin: Pin | None, *, old_names: bool = False) -> ConfigFile:
    """Add our hooks, or point those that are there at `pin`, keeping the team's choice of them."""
    current = configured(file)
    if current.ids and pin in (None, current.pin):
        return file
    next_step = "write each of `repos` as a block, or add the hooks gitmem and gitmem-post-commit"
    if pin and current.pin:
        repos = []
        for source in file.value["repos"]:
            is_pinned = _our_hooks(source) and source.get("repo") != "local"
            repos.append(source | {"repo": pin.url, "rev": pin.rev} if is_pinned else source)
        return file.with_value(file.value | {"repos": repos}, next_step)
    if current.ids or file.value.get("repos") == [PLACEHOLDER]:
        file = file.with_value(file.value | {"repos": _other_sources(file)}, next_step)
    hooks = [{"id": id} for id in current.ids or _LOCAL_HOOKS]
    source = {"repo": pin.url, "rev": pin.rev, "hooks": hooks} if pin else _local_source(old_names)
    repos = [*(file.value.get("repos") or []), source]
    file = file.with_value(file.value | {"repos": repos}, next_step)
    return file if current.ids else _with_post_commit(file, old_names)


def without_hooks(file: ConfigFile, *, keep_stages: bool = False) -> ConfigFile:
    """Remove our hooks and settings, which are known by value as a formatter may have wrapped them.

    `keep_stages` leaves our `default_stages`, without which a post-commit script that is still
    installed would run the other hooks twice.
    """
    current = configured(file)
    if not current.ids:
        return file
    value = file.value | {"repos": _other_sources(file)}
    if POST_COMMIT not in current.other_stages:
        we_wrote_it = value.get(_DEFAULT_STAGES) in (_OTHER_STAGES, _OLD_OTHER_STAGES)
        if we_wrote_it and not (keep_stages and current.other_stages):
            del value[_DEFAULT_STAGES]
            file = file.with_text(re.sub(rf"{re.escape(_DEFAULT_COMMENT)}\r?\n", "", file.text))
        if POST_COMMIT in value.get(_TYPES, []):
            value[_TYPES] = [stage for stage in value[_TYPES] if stage != POST_COMMIT]
            # We write the setting on one line of its own. Any other spelling is the team's.
            if value[_TYPES] == [PRE_COMMIT] and re.search(rf"(?m)^{_TYPES}.*]\r?$", file.text):
                del value[_TYPES]
    return file.with_value(value, "remove the gitmem hooks from it")


def _our_hooks(source: dict[str, Any]) -> list[dict[str, Any]]:
    return [hook for hook in source.get("hooks") or [] if hook.get("id") in STAGE_OF]


def _other_sources(file: ConfigFile) -> list[dict[str, Any]]:
    """The value of `repos` without our hooks, and without each source that had only those."""
    kept = []
    for source in file.value["repos"]:
        if source == PLACEHOLDER:
            continue
        if not (ours := _our_hooks(source)):
            kept.append(source)
        elif others := [hook for hook in source["hooks"] if hook not in ours]:
            kept.append(source | {"hooks": others})
    return kept


def _local_source(old_names: bool) -> dict[str, Any]:
    hooks = []
    for id, (name, entry) in _LOCAL_HOOKS.items():
        stage = _OLD_NAMES.get(STAGE_OF[id], STAGE_OF[id]) if old_names else STAGE_OF[id]
        hook = {"id": id, "name": name, "entry": entry, "language": "system", "stages": [stage]}
        hooks.append(hook | {"always_run": True, "pass_filenames": False, "verbose": True})
    return {"repo": "local", "hooks": hooks}


def _with_post_commit(file: ConfigFile, old_names: bool) -> ConfigFile:
    """Have a plain `pre-commit install` set up both stages, without moving other hooks."""
    types = file.value.get(_TYPES) or []
    settings = {_TYPES: [*types, *(stage for stage in STAGES if stage not in types)]}
    if _DEFAULT_STAGES not in file.value and POST_COMMIT not in types:
        settings[_DEFAULT_STAGES] = _OLD_OTHER_STAGES if old_names else _OTHER_STAGES
    # The order of the keys puts new settings above `repos`.
    others = {key: item for key, item in file.value.items() if key != "repos"}
    file = file.with_value(others | settings | {"repos": file.value["repos"]})
    if _DEFAULT_STAGES not in settings:
        return file
    comment = _DEFAULT_COMMENT + files.newline_of(file.text)
    return file.with_text(re.sub(rf"(?m)^(?={_DEFAULT_STAGES}\b)", comment, file.text))
