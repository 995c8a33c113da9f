"""The detached jobs: `send GIT_DIR` empties an outbox, and `warm` starts the daemon."""

import sys

from gitmem.git.repo import Repo
from gitmem.hindsight import daemon, drain
from gitmem.hindsight.server import handed_over

if __name__ == "__main__":
    job, git_dir = sys.argv[1:]
    if job == "warm":
        daemon.ensure_running(handed_over())
    else:
        drain.in_background(Repo(git_dir, git_dir, git_dir) if git_dir else None, handed_over())
