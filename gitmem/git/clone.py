"""Reading another repository, through a temporary clone that GitPython makes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gitmem.errors import GitmemError
from gitmem.git.repo import GIT, Env, Repo, run, split_z, without_credentials

# Any other scheme, or `NAME::ADDRESS`, has git run the program git-remote-NAME.
_SERVER = (
    r"(?:https?|ssh|git)://(?:\w[\w.@-]*@)?(\w[\w.-]*(?::\d+)?|\[[\da-f:]+\](?::\d+)?)/.*"
    r"|(?:\w[\w.@-]*@)?(\w[\w.-]+):(?![:-]|//).*"
)
_FOLDER = r"file://.+|[A-Za-z]:[/\\].*|(?!-)[^:/]*(?:/.*)?"
_ALL_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


class Clone(Repo):
    """A bare clone. Its folder is named to git, since GIT_DIR may name the user's repository."""

    def git(self, *args: str, stdin: bytes | None = None, env: Env = None) -> bytes:
        return run(self.root, (f"--git-dir={self.git_dir}", *args), stdin, env)

    def files(self, commit: str, folder: str) -> dict[str, tuple[str, str, int]]:
        """The mode, blob id and size of each file under a folder."""
        listing = self.git("ls-tree", "-r", "-z", "--long", commit, "--", f"{folder}/")
        found = {}
        for row in split_z(listing):
            head, path = row.split("\t", 1)
            mode, kind, id, size = head.split()
            if kind == "blob":
                found[path] = (mode, id, int(size))
        return found


def server_of(url: str) -> str | None:
    """The host and port in a URL, "" for a folder, or None if it is neither."""
    if match := re.fullmatch(_SERVER, without_credentials(url)):
        return (match[1] or match[2]).lower()
    return "" if url and re.fullmatch(_FOLDER, url) else None


@contextmanager
def cloned(url: str, cwd: str, revs: Sequence[str]) -> Iterator[Clone]:
    """Clone the default branch's last commit, or all of history if one of `revs` is elsewhere.

    Nothing is checked out, so no filter, symlink or submodule of that repository takes effect.
    """
    import tempfile

    from git import Git

    public = without_credentials(url)
    if server_of(url) is None or not url.isprintable():
        # The message leaves the URL out, since any part of it may be a password.
        raise GitmemError("that is not a repository's address", "use https, ssh or a folder")

    def transfer(*args: str) -> None:
        # The clone's config gets only the public URL, and git rewrites that for this one command.
        rewrite = [f"--config-env=url.{url}.insteadOf=GITMEM_URL"] if url != public else []
        status, _, stderr = Git(cwd).execute(
            [*GIT, *rewrite, *args],
            env={"GITMEM_URL": public},
            with_extended_output=True,
            with_exceptions=False,
        )
        if status:
            redacted = re.sub(r"(?<=://)[^/\s]*@|\?[^\s']+", "", stderr)
            lines = (line for line in redacted.splitlines() if not line.startswith("warning:"))
            cause = f"cannot clone {public} ({next(lines, 'git failed').removeprefix('fatal: ')})"
            raise GitmemError(cause, "check the address, and that `git clone` can reach it")

    with tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as folder:
        transfer("clone", "--quiet", "--bare", "--depth=1", "--template=", "--", public, folder)
        clone = Clone(folder, folder, folder)
        if not all(map(clone.commit_id, revs)):
            deepen = ["--unshallow"] if clone.is_shallow() else []
            transfer(f"--git-dir={folder}", "fetch", "--quiet", *deepen, "--", public, *_ALL_REFS)
        yield clone
