"""What a pull request teaches: its description, and each review thread that led to a change."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from gitmem.capture.comments import letters
from gitmem.capture.draft import MinedChange, statement
from gitmem.capture.lessons import mine
from gitmem.forge.github import GitHub, Pull, ReviewComment, review_comments
from gitmem.git import commits
from gitmem.git.commits import Commit
from gitmem.git.repo import Repo
from gitmem.markdown import document
from gitmem.markdown.links import INLINE_LINK
from gitmem.store.snapshot import Snapshot
from gitmem.system import files
from gitmem.text.sentences import sentences

_TEMPLATE = re.compile(r"(?i)(?:\.github/|docs/)?pull_request_template(?:\.\w+|/[^/]+)?")
# Bots that edit a description fence their part with a pair of comments.
_BY_A_BOT = re.compile(
    r"(?is)<!--\s*(?:[^>]{0,100}auto-?generated[^>]{0,200}|[\w:.-]{1,60}\s*--)>.{0,20000}?"
    r"<!--\s*(?:/|end of auto|(?:[\w:.-]{0,60}[_:.-])?end(?![a-z])[\w:.-]{0,60}\s*--)[^>]{0,200}>"
)
_FOLDED = re.compile(r"(?is)<details\b.{0,20000}?</details>")
_IMAGE = re.compile(rf"(?=!){INLINE_LINK}|<img\b[^>\n]{{0,1000}}>")
_BOILERPLATE_HEADING = re.compile(
    r"(?i)check ?list|screenshot|type of (?:change|pr)|what type of|summary by|related (?:issue|pr)"
    r"|^\W*(?:test(?:s|ing| plan)?|verification|validation|licen[cs]e)\W*$"
    r"|\bhow (?:to|ha(?:s|ve)|was|were|is|did|can|should|i|it|this)\b.{0,30}\b(?:test|verif|review)"
)
_NOT_PROSE = re.compile(
    r"(?i)\s*(?:>|\W*generated (?:with|by)\b"
    r"|(?:[-*] )?(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|cc|/\w+):?(?: +\S*[#@/]\S+,?)+\.?\s*$)"
)
# A checklist item, with the lines that it wraps to or that are nested in it.
_TASK = re.compile(r"(?im)^([ \t]*+)(?:[-*+]|\d+[.)]) +\[[ x]\].*(?:\n\1[ \t]++\S.*)*")
# A GitHub alert is written as a quotation, but the words are the author's.
_ALERT = re.compile(r"(?im)^> ?\[!(?:note|tip|important|warning|caution)\][ \t]*((?:\n>.*)*)")
_BOLD_LEVEL = 7  # A bold line counts as a heading below all real ones.
_BOLD_HEADING = re.compile(r"\*\*([^*]{1,80})\*\*:?\s*")
_AGREES = re.compile(
    r"(?i)\b(?:good (?:catch|point|call|idea)|agreed|you(?:'re| are) right)\b|已(?:修改|修复|改)"
    r"|\b(?:done|fixed|changed|updated|removed|addressed|applied|switched)\b"
)
_DOUBTS = re.compile(r"(?i)\b(?:no|not|cannot|never|already|if|should|could|would)\b|n['’]t\b")
_DECLINES = re.compile(
    r"(?i)\b(?:won'?t (?:fix|change)|as[- ]is|never ?mind|follow[- ]?up|disagree)\b"
)
_NITPICK = re.compile(r"(?i)\W*(?:nit(?:pick)?|typo|minor|optional)\b")


class Reader:
    """Reads pull requests into `passages`: each text's lessons, and a line that links to it."""

    def __init__(self, repo: Repo, threshold: float) -> None:
        self.github = GitHub(repo)
        self.passages: list[tuple[MinedChange, str]] = []
        self.unfetched = 0
        self._repo, self._threshold = repo, threshold
        # Authors leave the lines of the project's templates in.
        index = Snapshot.index(repo)
        templates = filter(_TEMPLATE.fullmatch, index.paths)
        texts = [files.text_of(index.read(path) or b"") for path in templates]
        self._template = frozenset(letters([line]) for text in texts for line in text.splitlines())

    def read(self, pull: Pull) -> None:
        # A shallow clone's oldest commit seems to add every file.
        if not (pull.commit and self._repo.commit_id(f"{pull.commit}^")):
            self.unfetched += 1
            return
        merged = commits.read(self._repo, pull.commit, "--diff-merges=first-parent")
        merged = merged._replace(author=pull.author)
        reviews = sorted(review_comments(self._repo, self.github, pull), key=attrgetter("thread"))
        origin = f"[Pull request #{pull.number}]({pull.url}) by {pull.author}, {pull.merged}"
        self._add(merged, f"{pull.title}\n\n{written(pull.body, self._template)}".strip(), origin)
        for _, (first, *replies) in groupby(reviews, attrgetter("thread")):
            text = written(first.body)
            if text and not _NITPICK.match(text) and _led_to_a_change(first, replies, pull.author):
                origin = f"[Review of #{pull.number}]({first.url}) by {first.author}, {pull.merged}"
                # A comment has no subject, so its first sentence is used as one.
                subject = re.sub(r"(?i)^please,? ", "", statement(text))
                self._add(merged, f"{subject}\n\n{text}", origin, first.path)

    def _add(self, merged: Commit, message: str, origin: str, path: str = "") -> None:
        commit, diffs, lessons = mine(merged._replace(message=message), self._threshold)
        diffs = [diff for diff in diffs if path in ("", diff.path)]
        # What the code's comments teach is for `--history`.
        lessons = [lesson for lesson in lessons if not lesson.quotes[0].comment]
        if lessons and (diffs or not path):
            self.passages.append((MinedChange(commit, diffs, lessons), origin))


def written(text: str, template: frozenset[str] = frozenset()) -> str:
    """Return the author's prose, without template, checklist, quotation, code or bot's text."""
    text = _IMAGE.sub("", _FOLDED.sub("", _BY_A_BOT.sub("", text)))
    text = _ALERT.sub(lambda alert: re.sub(r"\n> ?", "\n", alert[1]), _TASK.sub("", text))
    parsed = document.parse(f"\n{text}\n")
    headings = {heading.start: heading.level for heading in parsed.headings}
    underlines = {heading.end - 1 for heading in parsed.headings}
    # The level of the section that is being skipped, with its subsections.
    kept, skipping = [], 0
    for number, line in enumerate(parsed.uncommented.split("\n")):
        bold = _BOLD_HEADING.fullmatch(line)
        level = headings.get(number, _BOLD_LEVEL if bold else 0)
        if level and (not skipping or level <= skipping):
            skipping = level if _BOILERPLATE_HEADING.search(line) else 0
        is_boilerplate = level or number in underlines or letters([line]) in template
        kept.append("" if skipping or is_boilerplate or _NOT_PROSE.match(line) else line.rstrip())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _led_to_a_change(first: ReviewComment, replies: Sequence[ReviewComment], author: str) -> bool:
    answers = [written(reply.body) for reply in replies if reply.author == author]
    if first.author == author or any(map(_DECLINES.search, answers[-1:])):
        return False
    # `Fixed` agrees, but `it can't be fixed` and `should it be fixed?` do not.
    return first.outdated or any(
        (agreed := _AGREES.search(sentence)) and not _DOUBTS.search(sentence, 0, agreed.start())
        for answer in answers
        for sentence in sentences(answer)
    )
