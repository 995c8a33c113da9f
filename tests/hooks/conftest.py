import pytest

from tests.support.hooked import Hooked


@pytest.fixture
def hooked(project):
    """A committed store, two linked entries and some code, with plain git hooks."""
    hooked = Hooked(project.root).install()
    hooked.entry("maxims/a", "Related: [[b#Limits]]")
    hooked.entry("maxims/b", "## Limits")
    hooked.unhooked("Start", {"app.py": "def f():\n    return 1\n"})
    hooked.git("checkout", "--quiet", "-B", "main")
    # The first run of a hook marks where catching up starts.
    hooked.run("git-mem", "hook", "pre-commit", env={"GIT_INDEX_FILE": ".git/index"})
    return hooked
