"""Trying checks before they are enforced: on their examples, today's code and recent history."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gitmem.actions.check import Replayed, replay_checks
from gitmem.checks import PAIR, Check, Violation, parser, where
from gitmem.checks.enforce import Enforcer
from gitmem.errors import GitmemError
from gitmem.git import changes
from gitmem.git.repo import Repo
from gitmem.store.snapshot import Snapshot
from gitmem.text.keys import grouped
from gitmem.text.languages import GRAMMARS
from gitmem.text.redact import redact
from gitmem.text.wording import count

_REPLAYED_COMMITS, _SAMPLES, _MAX_SECONDS = 200, 6, 120
# What a model is told about writing a check.
GUIDE = (
    r"""A check is a JSON object. It runs on each commit, and flags only what is new there, so old
violations do no harm. It has exactly one of these kinds:
- {"imports": ["app.web"]} flags a direct import of a module or of anything under it, however it is
  spelled. Name the module as the language does: "net/http", "lodash", "java.util.Date".
- {"pattern": "requests.$METHOD($$$)", "language": "python"} flags code by its syntax, as ast-grep
  does, and never a comment or a string. $NAME is one node and $$$ is any number. The pattern must
  be valid code by itself. "constraints": {"METHOD": {"regex": "^(get|post)$"}} limits a $NAME.
- {"rule": RULE, "language": "go"} takes an ast-grep rule, made of pattern, kind (a tree-sitter
  node), regex (Rust's, on the node's text), all, any, not, has, inside, follows and precedes. The
  last four take "field", and look one step unless they have "stopBy": "end". A call without an
  argument: {"pattern": "run($$$)", "not": {"has": {"field": "arguments", "regex": "timeout="}}}
- {"forbid": "\\bTODO\\b(?!\\(#\\d+\\))"} flags a line that matches a Python regular expression, in
  any text file. It sees one line at a time, comments and strings too: for code, prefer those above.
- {"changes": ["db/schema.sql"], "with": ["db/migrations/**"]} flags a change to the first files
  that comes with none to the second. Use it only if every such change needs the other.
- {"frozen": ["db/migrations/**"]} flags an edit, rename or deletion there, whoever makes it. So it
  does not suit generated files, which are committed whenever their generator runs.
- {"named": "\\d{4}_\\w+\\.sql", "in": ["db/**"]} flags a new file whose base name does not match.
  To ban a file, which need not exist, let no name match: {"named": "(?!)", "in": ["yarn.lock"]}
Every kind also takes:
- "in" and "except": lists of globs as in .gitignore, from the repository's root. Without "in" it
  holds everywhere, so leave out tests, generated code and docs unless the rule is about them.
- "message": what to do instead, in one sentence.
- "severity": "error", or "warning" for what is only preferred.
- "fails" and "passes": lists of examples that it must flag and must let through. They are run, so
  give both, with the allowed spelling and a near miss under "passes". An example is code. For named
  it is a file's name, and for changes and frozen the paths of one commit, with spaces between them.
A check sees one file's text or syntax, or a commit's paths. It cannot see types, other files,
commit messages or the result of running anything, and cannot judge taste.
"""
    f'"language" is one, or a list, of: {", ".join(sorted(set(GRAMMARS.values())))}.'
)


class Trial(NamedTuple):
    """What an entry's checks find today and in history. `too_slow` says where they had to stop."""

    existing: list[Violation]
    replayed: Replayed
    too_slow: str = ""

    @property
    def summary(self) -> str:
        if self.too_slow:
            return f"it was not tried in full, since it takes too long on {self.too_slow}"
        today = f"{count(len(self.existing), 'match', 'matches')} in today's code"
        return f"{today}; {self.replayed.summary}" if self.replayed.commits else today

    def samples(self) -> list[str]:
        """A few real matches, from as many commits and folders as there are."""
        past = [(f"{c.id[:10]} ", found[0], c.subject) for c, found in self.replayed.flagged]
        by_folder = {each.path.rpartition("/")[0]: ("", each, "") for each in self.existing}
        by_place = {each.place: ("", each, "") for each in self.existing}
        today = by_folder if len(by_folder) >= _SAMPLES else by_place
        return [
            f"{commit}{where(*each.place)}: {each.excerpt or subject or each.message}"
            for group in (past, list(today.values()))
            for commit, each, subject in group[:: len(group) // _SAMPLES or 1][:_SAMPLES]
        ]

    def as_json(self) -> dict[str, object]:
        flagged = [commit.id for commit, _ in self.replayed.flagged]
        counts = {"existing": len(self.existing), "flagged": flagged}
        return {**counts, "summary": self.summary, "matches": self.samples()}


def proposed(keys: Mapping[str, Any]) -> tuple[str, Check]:
    """Return a model's check as a fenced block, and parsed. Raises if an example fails."""
    try:
        text = parser.render(keys)
    except RecursionError:
        raise GitmemError("the check is nested too deeply") from None
    if redact(text) != text:
        raise GitmemError("the check holds what looks like a secret", "use a plainer example")
    (found,) = parser.parse([text])
    if isinstance(found, parser.Invalid):
        raise GitmemError(str(found))
    return parser.fenced(text), Check("the check", "", 0, "", found)


def in_time(repo: Repo, check: Check) -> Trial:
    """Try one check, and raise if it is too slow to run in a hook."""
    (trial,) = trials(repo, [check], _MAX_SECONDS)
    if trial.too_slow:
        raise GitmemError(f"the check takes too long on {trial.too_slow}", "simplify it")
    return trial


def trials(repo: Repo, checks: Sequence[Check], seconds: float) -> list[Trial]:
    """Run checks on today's code, and replay them, within `seconds`. One trial for each entry."""
    deadline, listed = time.monotonic() + seconds, changes.as_added(Snapshot.disk(repo).paths)
    covered = [each for each in listed if any(check.covers(each.path) for check in checks)]
    # A pair check would take the whole tree for one change.
    running = [check for check in checks if check.block.kind != PAIR]
    existing: list[Violation] = []
    with Enforcer(repo) as enforcer:
        slow = enforcer.too_slow
        for file in covered:
            running = [check for check in running if check.entry not in slow]
            existing += enforcer.survey(running, [file]).violations
            if time.monotonic() > deadline:
                slow = {check.entry: "this repository" for check in running} | slow
                break
    quick = [check for check in checks if check.entry not in slow]
    replayed, _ = replay_checks(repo, quick, _REPLAYED_COMMITS, deadline - time.monotonic())
    past = {each.entry: each for each in replayed}
    slow |= {each.entry: "a past commit" for each in replayed if each.was_too_slow}
    by_entry = grouped((each.entry, each) for each in existing)
    return [
        Trial(by_entry.get(name, []), past.get(name, Replayed(name, 0, [])), slow.get(name, ""))
        for name in dict.fromkeys(check.entry for check in checks)
    ]
