"""The protocol that `refine`, `self-improve` and `adopt` share: plan, propose, prove.

A command describes its questions as a `Plan`. The proposals that answer them are untrusted data,
whether they come from a file, an agent or `Model.answer`, and all go through `apply`.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Generic, TypeVar

from gitmem.config.load import Config
from gitmem.errors import GitmemError
from gitmem.llm import backends
from gitmem.llm.backends import BadAnswer, Schema
from gitmem.system import Progress, no_progress
from gitmem.text import keys
from gitmem.text.redact import redact, redact_json
from gitmem.text.wording import shortened

T = TypeVar("T")

_ATTEMPTS = 3
_BATCH_RULES = (
    "Each {key} follows a line `=== {key}: ID ===`. If it comes with your last answer, answer it "
    "again whole, in the light of what was rejected and of the results."
)
_TYPES = {"object": dict, "array": list, "string": str}


@dataclass(frozen=True)
class Plan(Generic[T]):
    """What a command asks, and how it proves an answer."""

    # The key by which a proposal names its question, such as "statement".
    key: str
    # What a model is sent, in the words that the user is told.
    sends: str
    instructions: str
    # The JSON Schema of one proposal, without `key`.
    schema: Schema
    # The evidence for each question, by its id.
    questions: Mapping[str, Mapping[str, Any]]
    # Takes an id and a proposal that fits the schema. Raises GitmemError to reject it.
    prove: Callable[[str, dict[str, Any]], T]
    # Saves all that one answer proved for a question, so that an interrupted run keeps it.
    # With this, a proposal may be `skip`, whose reason is then saved in place of proposals.
    keep: Callable[[str, list[T], str], None] | None = None
    # What a model is shown, once, of a proposal that passed, so that it may improve it.
    follow_up: Callable[[T], str] = lambda proved: ""
    # Evidence that goes with every request.
    context: Mapping[str, Any] = field(default_factory=dict)
    # The most questions in one request, and whether a model may leave one unanswered.
    batch: int = 10
    optional: bool = False

    def answer_schema(self) -> Schema:
        properties = {self.key: {"type": "string"}, **self.schema["properties"]}
        properties |= {"skip": {"type": "string"}} if self.keep else {}
        required = [self.key, *(() if self.keep else self.schema["required"])]
        one = {"type": "object", "properties": properties, "required": required}
        proposals = {"proposals": {"type": "array", "items": one}}
        return {"type": "object", "properties": proposals, "required": ["proposals"]}

    def as_json(self) -> dict[str, Any]:
        """Return what `--plan` prints: all that is needed to write the file for `--apply`."""
        questions = [{"id": name, **evidence} for name, evidence in self.questions.items()]
        asked = {"instructions": self.instructions, "answer_schema": self.answer_schema()}
        return {**asked, **self.context, f"{self.key}s": questions}


@dataclass
class Answers(Generic[T]):
    """By question: what was proved, why it was skipped instead, and why proposals were rejected."""

    key: str
    proved: dict[str, list[T]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, list[str]] = field(default_factory=dict)

    @property
    def rejected(self) -> list[dict[str, str]]:
        return [{self.key: id, "reason": why} for id in self.reasons for why in self.reasons[id]]

    @property
    def declined(self) -> list[dict[str, str]]:
        return [{self.key: question, "reason": why} for question, why in self.skipped.items()]


def read(text: str, key: str = "proposals") -> list[Any]:
    """Return the list in a file for `--apply`. Its items are not looked at yet."""
    shape = f'write {{"{key}": [...]}}'
    try:
        document = backends.writable(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise GitmemError(f"the plan is not valid JSON: {error}", shape) from None
    if not isinstance(document, dict) or not isinstance(document.get(key), list):
        raise GitmemError(f"the plan has no list of {key}", shape)
    return list(document[key])


def apply(plan: Plan[T], proposals: Sequence[Any], progress: Progress = no_progress) -> Answers[T]:
    """Prove and keep each proposal. One that fails is rejected, and the rest go on."""
    answers: Answers[T] = Answers(plan.key)
    grouped = _by_question(plan, proposals)
    for done, (question, group) in enumerate(grouped.items()):
        progress(done, len(grouped))
        _prove_and_keep(plan, question, group, answers)
    return answers


def _by_question(plan: Plan[T], proposals: Sequence[Any]) -> dict[str, list[Any]]:
    named = ((item.get(plan.key, "") if isinstance(item, dict) else "", item) for item in proposals)
    return keys.grouped((shortened(redact(str(name)), 300), item) for name, item in named)


def _prove_and_keep(plan: Plan[T], question: str, group: list[Any], answers: Answers[T]) -> None:
    """Prove and keep one question's proposals. What passes replaces any earlier answer."""
    proved, skip = [], ""
    reasons = answers.reasons[question] = []
    for proposal in group:
        try:
            if "skip" in (valid := _validated(plan, question, proposal)):
                skip = shortened(" ".join(redact(valid["skip"]).split()), 300)
            else:
                proved.append(plan.prove(question, valid))
        except GitmemError as error:
            reasons.append(str(error))
    if not (proved or skip):
        return
    try:
        if plan.keep:
            plan.keep(question, proved, "" if proved else skip)
    except GitmemError as error:
        reasons.append(str(error))
        return
    answers.proved.pop(question, None)
    answers.skipped.pop(question, None)
    if proved:
        answers.proved[question] = proved
    else:
        answers.skipped[question] = skip


def _validated(plan: Plan[T], question: str, proposal: Any) -> dict[str, Any]:
    """Return a proposal that fits the schema, or one with only a reason to skip. Else raise."""
    if not isinstance(proposal, dict):
        raise GitmemError("the proposal is not of type object")
    if question not in plan.questions:
        next_step = "copy an id from it, and name the same paths as for it"
        raise GitmemError(f"the plan has no such {plan.key}", next_step)
    # Models send null for what they leave out.
    given = {key: value for key, value in proposal.items() if value is not None}
    if isinstance(skip := given.pop("skip", ""), str) and skip.strip() and plan.keep:
        if all(map(given.get, plan.schema["required"])):
            raise GitmemError("it has both an answer and a reason to skip", "give just one")
        return {"skip": skip}
    if problem := next(_problems(given, plan.schema, "the proposal"), None):
        raise GitmemError(problem)
    return given


def _problems(value: Any, schema: Schema, where: str) -> Iterator[str]:
    """Yield each way in which a value breaks a JSON Schema. Extra keys are allowed."""
    if not isinstance(value, _TYPES.get(schema.get("type", ""), object)):
        yield f"{where} is not of type {schema['type']}"
    elif "enum" in schema and value not in schema["enum"]:
        yield f"{where} is not one of {', '.join(schema['enum'])}"
    elif isinstance(value, dict):
        required = schema.get("required", ())
        yield from (f"{where} lacks {key}" for key in required if key not in value)
        for key, inner in schema.get("properties", {}).items():
            if key in value:
                yield from _problems(value[key], inner, key)
    elif isinstance(value, list | str):
        unit = "Items" if isinstance(value, list) else "Length"
        if len(value) < schema.get(f"min{unit}", 0):
            yield f"{where} is too short"
        if len(value) > schema.get(f"max{unit}", len(value)):
            yield f"{where} is too long: the most is {schema[f'max{unit}']}"
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from _problems(item, schema.get("items", {}), f"{where}[{index}]")


class Model:
    """The model that the user asked for. Once it cannot be reached, `failure` says why."""

    def __init__(self, config: Config, tell: Callable[[str], None] = lambda text: None) -> None:
        self.config, self._name, self._tell = config, backends.destination(config), tell
        self.failure: GitmemError | None = None
        self._told: set[str] = set()

    def answer(self, plan: Plan[T], progress: Progress = no_progress) -> Answers[T]:
        """Ask in batches, and ask again about what was rejected. The last answer counts."""
        answers: Answers[T] = Answers(plan.key)
        # The questions still to send, each with our reply to the model's last answer to it.
        waiting: dict[str, dict[str, Any]] = {question: {} for question in plan.questions}
        attempts, batch_size = Counter[str](), plan.batch
        instructions = f"{plan.instructions.strip()}\n{_BATCH_RULES.format(key=plan.key)}"
        while waiting and not self.failure:
            if plan.sends not in self._told:
                self._told.add(plan.sends)
                self._tell(f"sending to {self._name}, with secrets masked: {plan.sends}")
            progress(len(plan.questions) - len(waiting), len(plan.questions))
            batch, material = self._next_batch(plan, waiting, batch_size)
            try:
                reply = backends.ask(self.config, instructions, material, plan.answer_schema())
                if not isinstance(reply.get("proposals"), list):
                    raise BadAnswer("the model's answer has no list of proposals")
                grouped, unusable = _by_question(plan, reply["proposals"]), ""
            except BadAnswer as error:
                # Too long an answer is cut off, so ask for less.
                grouped, unusable, batch_size = {}, str(error), (len(batch) + 1) // 2
            except GitmemError as error:
                self.failure = error
                break
            for unknown in sorted(grouped.keys() - plan.questions.keys()):
                _prove_and_keep(plan, unknown, grouped[unknown], answers)
            attempts.update(batch)
            for question in batch:
                is_open = question not in answers.proved and question not in answers.skipped
                group = grouped.get(question, [])
                _prove_and_keep(plan, question, group, answers)
                failed = answers.reasons[question]
                if is_open and not group and (unusable or not plan.optional):
                    failed.append(unusable or "the model left it unanswered")
                passed = answers.proved.get(question, []) if is_open else []
                shown = list(filter(None, map(plan.follow_up, passed)))
                if (failed or shown) and attempts[question] < _ATTEMPTS:
                    feedback = {"your last answer": group, "rejected": failed, "results": shown}
                    waiting[question] = feedback
        return answers

    def _next_batch(
        self, plan: Plan[T], waiting: dict[str, dict[str, Any]], size: int
    ) -> tuple[list[str], str]:
        """Take as many questions as fit in one request, and return them with its text."""
        batch: list[str] = []
        material = _as_text(plan.context)
        for question in list(islice(waiting, size)):
            evidence = _as_text({**plan.questions[question], **waiting[question]})
            longer = f"{material}\n\n=== {plan.key}: {question} ===\n{evidence}".lstrip()
            if batch and len(longer) > backends.input_limit(self.config, longer):
                break
            del waiting[question]
            batch.append(question)
            material = longer
        return batch, material


def _as_text(fields: Mapping[str, Any]) -> str:
    """Write text as it is, so that a model can quote it exactly, and other values as JSON."""
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in redact_json(dict(fields)).items()
        if value
    )
