"""The interactive review: one entry or candidate at a time, one key each."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from gitmem.actions import review as actions
from gitmem.cli import context, frame, output
from gitmem.cli.review import view
from gitmem.cli.review.terminal import Terminal, uninterrupted
from gitmem.cli.review.view import View
from gitmem.errors import GitmemError
from gitmem.refine import compress, journal, verbs, workspace
from gitmem.refine.compress import Candidate
from gitmem.refine.suggestions import EntryReview
from gitmem.refine.verdicts import Verdict
from gitmem.render import outputs
from gitmem.store import layout
from gitmem.store.entry import Entry
from gitmem.store.snapshot import load_store
from gitmem.system import files

_REVIEW_KEYS = {
    "y": ("[y]es", "do what is suggested"),
    "p": ("[p]romote", "move it to long-term memory"),
    "k": ("[k]eep", "leave it where it is; a due draft gets another review period"),
    "e": ("[e]dit", "open it in your editor, then look again"),
    "t": ("[t]itle", "give it another title, then look again"),
    "m": ("[m]erge", "merge it into another entry"),
    "r": ("supe[r]sede", "promote it in place of an entry or a record, which is retired"),
    "l": ("", "make it a maxim, decision, knowledge or pipeline, then look again"),
    "d": ("[d]elete", "delete it, and take out the links to it"),
}
_COMPRESS_KEYS = {
    "y": ("[y]es", "accept the entry that the model proposes"),
    "e": ("[e]dit the new entry", "write the new entry in your editor"),
}
_COMMON_KEYS = {
    "s": ("[s]kip", "decide later"),
    "v": ("", "view the whole text"),
    "u": ("", "undo the last decision"),
    "q": ("[q]uit", "stop; what you decided is kept, as it is on Ctrl-C"),
}
_LAYERS = {layer[0]: layer for layer in layout.FOLDERS}
Keys = dict[str, tuple[str, str]]


class Walk:
    """An interactive review, which saves each decision at once. One `--undo` takes all back."""

    def __init__(self, reviewer: actions.Reviewer) -> None:
        self.reviewer, self.config, self.evidence = reviewer, reviewer.config, reviewer.evidence
        self.repo, self.store = self.evidence.repo, self.evidence.store
        self.view, self.terminal = View(), Terminal()
        self.at = 0
        self.queue: list[str] = []
        # Each decision, and the values of `at` and `queue` from before it.
        self.done: list[actions.Applied] = []
        self.undo_points: list[tuple[int, list[str]]] = []

    def review(self, entries: Sequence[Entry]) -> None:
        self.queue = [entry.path for entry in entries]
        with self._session():
            while self.at < len(entries):
                if not (entry := self.store.by_path.get(self.queue[self.at])):
                    self.at += 1
                    continue
                (review,) = self.reviewer.review([entry])
                self.view.review(self.store, review, f"[{self.at + 1}/{len(entries)}]")
                hidden = {"y": not review.suggestion.verdict, "p": entry.reviewed}
                keys = {key: text for key, text in _REVIEW_KEYS.items() if not hidden.get(key)}
                self._ask(keys, [entry], partial(self._decide, review))

    def compress(self, candidates: Sequence[Candidate]) -> None:
        with self._session():
            while self.at < len(candidates):
                candidate = candidates[self.at]
                if any(entry.path not in self.store.by_path for entry in candidate.entries):
                    self.at += 1
                    continue
                verdict = self.reviewer.compose(candidate)
                self.view.candidate(candidate, verdict, f"[{self.at + 1}/{len(candidates)}]")
                keys = _COMPRESS_KEYS if verdict.title else {"e": _COMPRESS_KEYS["e"]}
                self._ask(keys, candidate.entries, partial(self._compose, candidate, verdict))

    @contextmanager
    def _session(self) -> Iterator[None]:
        """Take over the keyboard, and print a summary at the end, even after an error."""
        try:
            with self.terminal, suppress(EOFError):
                yield
        except KeyboardInterrupt:
            output.say()
            raise
        finally:
            if tally := verbs.tally([outcome for run in self.done for outcome in run.outcomes]):
                self.view.line(f"{tally}.", "bold")
            changed = any(run.saved.number for run in self.done)
            self.view.line(f"{view.UNDO_HINT}." if changed else "Nothing was changed.")

    def _ask(self, keys: Keys, entries: Sequence[Entry], act: Callable[[str], bool]) -> None:
        """Prompt until a key settles the item. `act` handles `keys`, and returns whether it did."""
        common = {key: text for key, text in _COMMON_KEYS.items() if key != "u" or self.done}
        offered = keys | common
        labels = [label for label, _ in offered.values() if label]
        settled = False
        while not settled:
            key = self.terminal.key(" ".join([*labels, "[?]"]))
            try:
                if key in keys:
                    settled = act(key)
                elif key == "q":
                    raise EOFError
                elif key == "s":
                    self.at, settled = self.at + 1, True
                elif key == "u" and self.done:
                    self._undo()
                    settled = True
                elif key == "v":
                    self.view.quote("\n".join(map(self.store.text, entries)))
                else:
                    for letter, (_, meaning) in offered.items():
                        self.view.line(meaning, lead=f"{letter} - ")
            except GitmemError as error:
                self.view.line(str(error), "red")
        self.view.line()

    def _decide(self, review: EntryReview, key: str) -> bool:
        entry = review.entry
        if key == "e":
            return self._edit(entry)
        if key == "m":
            other = self._choose_other(review, "Merge into", records=False)
            verdict = Verdict("merge", [entry.path], other.path) if other else None
        elif key == "r":
            other = self._choose_other(review, "Supersede", records=True)
            verdict = Verdict("supersede", [entry.path], older=[other.path]) if other else None
        elif key == "l":
            layer = _LAYERS.get(self.terminal.key("[m]axim [d]ecision [k]nowledge [p]ipeline"))
            verdict = Verdict("retype", [entry.path], layer=layer) if layer else None
        elif key == "t":
            title = self.terminal.line("New title (nothing to go back):")
            verdict = Verdict("retitle", [entry.path], title=title) if title else None
        elif key == "y":
            verdict = review.suggestion.verdict
        else:
            verdict = Verdict({"p": "promote", "k": "keep", "d": "delete"}[key], [entry.path])
        if verdict is None:
            return False
        self._apply(verdict)
        if verdict.action in ("retype", "retitle"):
            self.queue[self.at] = self.done[-1].outcomes[0].path
        else:
            self.at += 1
        return True

    def _choose_other(self, review: EntryReview, verb: str, *, records: bool) -> Entry | None:
        candidates = self.evidence.candidates(review.entry, review.neighbours, records=records)
        numbered = {str(number): entry for number, entry in enumerate(candidates, 1)}
        for number, entry in numbered.items():
            self.view.line(f"{entry.name}: {entry.title}", lead=f"{number} - ")
        prompt = f"{verb} [{','.join(numbered)}], [/] to type a name, or [n]one"
        if numbered and (key := self.terminal.key(prompt)) != "/":
            return numbered.get(key)
        typed = self.terminal.line(f"{verb} (a name, or nothing to go back):")
        return context.entry(self.repo, self.store, typed, records=records) if typed else None

    def _edit(self, entry: Entry) -> bool:
        before = self.store.read(entry.path)

        @uninterrupted()
        def save(data: bytes) -> None:
            self._record(actions.rewrite(self.repo, self.config, entry, before, data, self.done))

        return self._in_editor(layout.slug_of(entry.name), before, save)

    def _compose(self, candidate: Candidate, verdict: Verdict, key: str) -> bool:
        def save(data: bytes) -> None:
            find = partial(context.entry, self.repo, self.store)
            self._apply(compress.read_form(files.decode(data, "the new entry").text, find))

        if key == "y":
            self._apply(verdict)
        elif not self._in_editor("new-entry", compress.form(self.store, candidate, verdict), save):
            return False
        self.at += 1
        return True

    def _in_editor(self, slug: str, text: bytes, save: Callable[[bytes], None]) -> bool:
        """Edit a copy, and save it. A copy that cannot be saved stays, so no typing is lost."""
        paths = (f"{layout.STATE_FOLDER}/editing/{slug[:60]}-{n}.md" for n in itertools.count(1))
        path = next(path for path in paths if journal.read_file(self.repo, path) is None)
        copy = Path(journal.own_path(self.repo, path))
        outputs.write(self.repo, {path: text})
        while True:
            try:
                self.terminal.edit(self.repo, str(copy))
                typed = copy.read_bytes() if copy.exists() else b""
                is_changed = bool(typed.strip()) and typed != text
                if is_changed:
                    save(typed)
                copy.unlink(missing_ok=True)
                return is_changed
            except GitmemError as error:
                self.view.line(str(error), "red")
                self.view.line(f"Your text is kept in {path}")
            if self.terminal.key("Edit it again? [y/n]") != "y":
                return False

    @uninterrupted()
    def _apply(self, verdict: Verdict) -> None:
        self._record(actions.apply(self.repo, self.config, [verdict], "refine", self.done))

    def _record(self, applied: actions.Applied) -> None:
        self.done.append(applied)
        self.undo_points.append((self.at, list(self.queue)))
        self.store = self.evidence.store = load_store(self.repo)
        frame.show(view.report(applied))

    @uninterrupted()
    def _undo(self) -> None:
        if number := self.done[-1].saved.number:
            output.warn(*workspace.undo(self.repo, self.config, only=number)[1])
        self.at, self.queue = self.undo_points.pop()
        self.store = self.evidence.store = load_store(self.repo)
        self.view.line(f"Undone: {self.done.pop().outcomes[0].headline}", "green")
