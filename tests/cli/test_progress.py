import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

from gitmem.cli import progress
from tests.support.refine import SPINNER

PRELUDE = """
import sys, time
from gitmem import cli
from gitmem.cli import output, progress
progress.DELAY_SECONDS = 0
def until_drawn(): progress._spinner._timer.join(); time.sleep(0.3)
"""


def on_a_terminal(script, **streams):
    """What a script writes to its terminal when the spinner has no delay."""
    ours, theirs = pty.openpty()
    command, env = [sys.executable, "-c", PRELUDE + script], {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, env=env, **{"stdout": theirs, "stderr": theirs, **streams}):
        os.close(theirs)
        written = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                written += data
    return written.decode()


def test_a_slow_command_shows_that_it_is_at_work_and_leaves_no_trace():
    steps = "until_drawn(); output.warn('one'); until_drawn(); output.say('two'); time.sleep(0.2)"
    written = on_a_terminal(f"with progress.spinner('git mem lint'): {steps}")
    assert re.search(r"(?s)git mem lint.*one.*git mem lint.*two\r\n$", written)
    assert re.sub(SPINNER, "", written) == "gitmem: warning: one\r\ntwo\r\n"


def test_it_says_how_much_is_done_also_after_a_warning():
    steps = "progress.bar('Proving')(2, 3); output.warn('one'); until_drawn()"
    written = on_a_terminal(f"with progress.spinner('git mem adopt'): {steps}")
    assert re.search(r"(?s)one.*Proving.*2/3", written)
    assert re.sub(SPINNER, "", written) == "gitmem: warning: one\r\n"


def test_it_does_not_draw_over_an_editor():
    steps = "print('<'); time.sleep(0.2); print('>')"
    written = on_a_terminal(f"with progress.spinner('git mem lint'), progress.paused(): {steps}")
    assert "<\r\n>" in written


def test_a_redirected_result_is_whole(tmp_path):
    with open(tmp_path / "result", "w") as result:
        script = "with progress.spinner('git mem list'): until_drawn(); output.say('one')"
        assert "one" not in on_a_terminal(script, stdout=result)
    assert (tmp_path / "result").read_text() == "one\n"


def test_commands_and_git_hooks_have_it(project):
    project.entry("maxims/a")
    written = on_a_terminal("cli.main(['status']); cli.main(['hook', 'pre-commit'])")
    assert "git mem status" in written and "gitmem, pre-commit" in written


def test_a_quick_command_does_not_import_rich(project):
    project.entry("maxims/a")
    script = "progress.DELAY_SECONDS = 60; cli.main(['list']); print('rich' in sys.modules)"
    assert on_a_terminal(script).endswith("False\r\n")


def test_off_a_terminal_only_a_long_run_says_how_far_it_is(monkeypatch, capsys):
    show = progress.bar("Proving")
    show(1, 3)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    show(2, 3)
    assert capsys.readouterr().err == "Proving: 2 of 3\n"
