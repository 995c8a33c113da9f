"""What most commands start with: the repository, its settings, and what the user named."""

import argparse
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gitmem.cli import output, progress
from gitmem.config.load import Config, load
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.store import Store
from gitmem.system import files

if TYPE_CHECKING:
    from gitmem.llm.proposals import Model


class Args(argparse.Namespace):
    """A command's arguments, and its repository and settings, which load on first use."""

    @cached_property
    def repo_if_any(self) -> Repo | None:
        return Repo.find()

    @cached_property
    def repo(self) -> Repo:
        if not (repo := self.repo_if_any):
            next_step = "change to one (`git status` says what git sees here)"
            raise GitmemError("not inside a git work tree", next_step)
        if layout.has_journal(repo):
            from gitmem.refine import transaction

            with output.only_warning():
                output.note(transaction.recover(repo))
        return repo

    @cached_property
    def config(self) -> Config:
        return self.settings()

    def settings(self, flags: Mapping[str, Any] = {}) -> Config:
        """Load the settings again, or with values from the command line."""
        config = load(self.repo_if_any.root if self.repo_if_any else None, flags=flags)
        output.warn(*config.warnings)
        return config

    def has(self, name: str) -> bool:
        """Whether an argument was given. `name` is spelled as in the help, such as `--dry-run`."""
        value = getattr(self, name.lstrip("-").replace("-", "_").lower())
        return value is not False and value not in (None, "", [])

    def retire_duplicates(self) -> None:
        """Retire the drafts that a pull made needless, before drafts are shown or added."""
        from gitmem.actions.retire import retire_duplicates

        repo = self.repo
        with output.only_warning():
            output.note(*retire_duplicates(repo))

    def asked_model(self) -> "Model | None":
        """The model that --llm or --with chose, or None. It prints a notice before it sends."""
        from gitmem.llm.proposals import Model

        if host := getattr(self, "with"):
            self.config.set("llm.backend", host, "command line")
        return Model(self.config, output.note) if host or self.llm else None


def entry(repo: Repo, store: Store, typed: str, *, records: bool = False) -> Entry:
    return store.find(typed, repo.relative(typed), records=records)


def text_or_stdin(value: str) -> str:
    if value != "-":
        return value
    with progress.paused():
        return files.decode(sys.stdin.buffer.read(), "standard input").text


def file_or_stdin(path: str) -> str:
    """The text of the file that an argument names, where `-` means standard input."""
    if path == "-":
        return text_or_stdin(path)
    if file := files.read_text(path):
        return file.text
    raise GitmemError(f"there is no file {path}", "name one, or - for standard input")
