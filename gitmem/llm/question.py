"""What every back end is given."""

from typing import NamedTuple

from gitmem.llm.schema import Schema


class Question(NamedTuple):
    """`instructions` are ours and spell out the schema. `material` is other people's text."""

    instructions: str
    material: str
    schema: Schema
