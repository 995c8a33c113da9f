"""The one background runner: `process.detach(JOB, ...)` starts this module, which runs the job.

A job has nobody to tell, so the last failure goes to a log in the user's state folder.
"""

import os
import sys
import time
import traceback
from contextlib import suppress

from gitmem.config.load import load
from gitmem.errors import GitmemError
from gitmem.git.repo import Repo
from gitmem.system import files
from gitmem.text.redact import redact


def _run(job: str, args: tuple[str, ...]) -> None:
    # A job imports only what it needs, as it competes for the processor with the user's next step.
    if job in ("send", "warm"):
        from gitmem.hindsight import connection, delivery
        from gitmem.hindsight.server import Server

        if job == "warm":
            connection.wait_for_daemon(Server.of_this_job())
        else:
            repo = Repo(args[0], args[0], args[0]) if args[0] else None
            delivery.send_in_background(repo, Server.of_this_job())
    elif not (repo := Repo.find()):
        return
    elif job == "index":
        from gitmem.actions import index

        # Another job may be building it. Searches also work where it cannot be written.
        lock = f"{repo.cache_dir}/index-{repo.worktree_id}.lock"
        with suppress(GitmemError), files.lock(lock, 0):
            index.build(repo, load(repo.root))
    elif job == "lineage":
        from gitmem.git import history, lineage

        with suppress(GitmemError):
            history.update_index(repo)
        # One file at a time, however many an agent reads.
        with suppress(GitmemError), files.lock(f"{repo.cache_dir}/lineage.lock", 60):
            lineage.of_file(repo, args[0], args[1])
    elif job == "ask-model":
        from gitmem.actions import learn

        learn.from_model(repo, load(repo.root), *args)


def run(job: str, *args: str) -> None:
    try:
        _run(job, args)
    except Exception:
        text = redact(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {job}\n{traceback.format_exc()}")
        log = os.path.join(files.user_state(), "background.log")
        files.write(log, text.encode(errors="replace"), mode=0o600, durable=False)


if __name__ == "__main__":
    run(*sys.argv[1:])
