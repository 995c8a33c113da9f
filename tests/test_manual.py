import pytest

from gitmem import cli
from gitmem.lifecycle import grammar
from scripts import generate_manual


def test_the_committed_manual_is_current():
    for path, text in generate_manual.pages().items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/generate_manual.py"


def test_every_argument_is_explained():
    unexplained = [
        (*command.words, generate_manual.label(argument))
        for command in grammar.read(cli.build_parser()).walk()
        for argument in (*command.options, *command.positionals)
        if not argument.help
    ]
    assert unexplained == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [(".state/ is `a-b`", r"\&.state/ is \fBa\-b\fR"), ("'a\\b' …", r"\(aqa\eb\(aq \[u2026]")],
)
def test_help_text_is_never_read_as_a_roff_request(text, expected):
    assert generate_manual.roff(text) == expected
