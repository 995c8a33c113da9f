"""Finding a repository and its remotes, running git in it, and reading its blobs."""

import io
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import IO, Any, NamedTuple

from gitmem import __version__
from gitmem.errors import GitmemError
from gitmem.system import files
from gitmem.system.cache import Cache

# We never refresh the index, and the user's config must not change what we parse.
GIT = (
    "git",
    "--no-optional-locks",
    *("-c", "diff.autoRefreshIndex=false"),
    *("-c", "color.ui=false"),
    *("-c", "core.quotePath=false"),
    *("-c", "log.showSignature=false"),
    *("-c", "log.showRoot=true"),
    *("-c", "log.follow=false"),
    # Git's defaults take four times the memory on a long history, and are no faster.
    *("-c", "core.deltaBaseCacheLimit=24m", "-c", "core.packedGitWindowSize=1m"),
    *("-c", "core.packedGitLimit=32m"),
)
# Git passes flags such as --literal-pathspecs, which Magit commits with, on to hooks in these.
PLAIN_PATHSPECS = {f"GIT_{mode}_PATHSPECS": "0" for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE")}
CHUNK = 1 << 20
# A partial clone would fetch what it lacks. An older git knows only the second way to stop that.
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}

# Variables to set for one git process.
Env = Mapping[str, str] | None


class GitFailed(GitmemError):
    """Git exited with an error."""

    def __init__(self, args: Sequence[str], stderr: bytes) -> None:
        message = stderr.decode(errors="replace").strip().partition("\n")[0]
        command = next(arg for arg in args if arg != "-c" and "=" not in arg)
        super().__init__(f"git {command} failed: {message}", "fix that, then try again")


@contextmanager
def start(
    cwd: str | None, args: Sequence[str], env: Env = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start git with three pipes, and stop it on leaving if it is still running."""
    command, pipe = [*GIT, "-C", cwd or ".", *args], subprocess.PIPE
    variables = {**os.environ, **PLAIN_PATHSPECS, **(env or {})}
    try:
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables)
    except OSError as error:
        cause = f"cannot run git: {error.strerror}"
        raise GitmemError(cause, "check that git is on PATH") from None
    with process:
        try:
            yield process
        finally:
            # Not `kill`, which would leave git's lock files behind.
            process.terminate()


def run(cwd: str | None, args: Sequence[str], stdin: bytes | None = None, env: Env = None) -> bytes:
    """Run git and return its output, or raise GitFailed."""
    return b"".join(running(cwd, args, stdin, env))


def running(
    cwd: str | None, args: Sequence[str], stdin: bytes | None = None, env: Env = None
) -> Iterator[bytes]:
    """`run` in two steps: yield b"" once git has started, and then all its output."""
    with start(cwd, args, env) as process:
        yield b""
        stdout, stderr = process.communicate(stdin)
    if process.returncode:
        raise GitFailed(args, stderr)
    yield stdout


def split_z(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Repo(NamedTuple):
    """Absolute paths of a work tree, its own git folder, and the one that all worktrees share."""

    root: str
    git_dir: str
    common_dir: str

    @classmethod
    def find(cls, cwd: str | None = None) -> "Repo | None":
        folders = ("--show-toplevel", "--git-dir", "--git-common-dir")
        try:
            output = run(cwd, ("rev-parse", "--path-format=absolute", *folders))
        except GitFailed:
            return None
        return cls(*os.fsdecode(output).split("\n")[:3])

    @property
    def cache_dir(self) -> str:
        """The folder for caches. Everything works when it is missing, corrupt or read-only."""
        return os.path.join(self.common_dir, "gitmem", "cache")

    def cache(self, name: str, key: object = "", *, shared: bool = False) -> Cache[Any]:
        """A cache for this worktree or, if `shared`, the clone. A new gitmem version resets it."""
        file = name if shared else f"{name}-{self.worktree_id}"
        return Cache(os.path.join(self.cache_dir, file), f"{__version__}-{key}")

    @property
    def state_dir(self) -> str:
        """The folder for durable, versioned state."""
        return os.path.join(self.common_dir, "gitmem", "state")

    @property
    def worktree_id(self) -> str:
        """A file-name-safe word that tells this worktree from the others of its clone."""
        linked = self.git_dir != self.common_dir
        return f"linked-{os.path.basename(self.git_dir)}" if linked else "main"

    def lock(self, wait: float = files.LOCK_WAIT) -> AbstractContextManager[None]:
        """The clone's write lock. Hold it from reading a file to writing what depends on it."""
        return files.write_lock(self.common_dir, wait)

    def path(self, relative: str) -> str:
        """The absolute path of a file that we may read or write: no symlink leads it outside."""
        path = os.path.join(self.root, relative)
        if not files.inside(self.root, path):
            raise GitmemError(
                f"{relative} leads outside the work tree", "use a real path inside the repository"
            )
        return path

    def relative(self, typed: str) -> str:
        """A path as the user typed it in the current folder, from the root. It may be outside."""
        folder, name = os.path.split(os.path.abspath(typed))
        return files.relative(os.path.join(os.path.realpath(folder), name), self.root)

    def git(self, *args: str, stdin: bytes | None = None, env: Env = None) -> bytes:
        return run(self.root, args, stdin, env)

    def ask(self, *args: str, env: Env = None) -> str | None:
        """Git's output without its last line end, or None if it fails."""
        try:
            return os.fsdecode(self.git(*args, env=env)).removesuffix("\n")
        except GitFailed:
            return None

    def stream(self, *args: str, stdin: bytes = b"", env: Env = None) -> Iterator[bytes]:
        """Yield git's output in chunks, once it has read `stdin`. Leaving early stops git."""
        with start(self.root, args, env) as process:
            assert process.stdin and process.stdout and process.stderr
            if stdin:
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(stdin)
            while chunk := os.read(process.stdout.fileno(), CHUNK):
                yield chunk
            stderr = process.stderr.read()
            if process.wait():
                raise GitFailed(args, stderr)

    def commit_id(self, rev: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{rev}^{{commit}}")

    def is_shallow(self) -> bool:
        return os.path.exists(os.path.join(self.common_dir, "shallow"))

    def is_partial(self) -> bool:
        return bool(self.ask("config", "--get-regexp", r"^remote\..*\.promisor$", "true"))

    def setting(self, key: str) -> str:
        return self.ask("config", "--get", key) or ""

    def remote_urls(self, git_dir: str) -> dict[str, str]:
        """The URLs by key, as in `remote.origin.url`. `git_dir` may be another repository's."""
        file = os.path.join(git_dir, "config")
        found = self.ask("config", "--file", file, "-z", "--get-regexp", r"^remote\..*\.url$") or ""
        return dict(row.partition("\n")[::2] for row in found.split("\0")[:-1])

    def hooks_folder(self) -> str:
        # With --path-format=absolute, git fails if core.hooksPath leads through a file.
        folder = os.fsdecode(self.git("rev-parse", "--git-path", "hooks")).removesuffix("\n")
        return os.path.normpath(os.path.join(self.root, folder))

    def config_hooks(self, stage: str) -> list[tuple[str, str]]:
        """The scope and command of each enabled hook in git's config. An older git lists none."""
        listed = self.ask("hook", "list", "-z", "--show-scope", stage) or ""
        rows = (row.split("\t") for row in listed.split("\0"))
        return [(row[0], self.setting(f"hook.{row[1]}.command")) for row in rows if len(row) == 2]

    def runs_config_hooks(self) -> bool:
        trial = ("-c", "hook.trial.event=pre-commit", "-c", "hook.trial.command=true")
        return bool(self.ask(*trial, "hook", "list", "pre-commit"))

    def edit(self, path: str) -> None:
        """Run the editor that git would, as git would."""
        if not (editor := self.ask("var", "GIT_EDITOR")):
            raise GitmemError("no editor is set", "set GIT_EDITOR or core.editor")
        # As an alias, it gets git's shell, which Git for Windows keeps off PATH. Without the space,
        # git would run a one-word editor, such as the built-in `:`, with no shell.
        command = ["git", "-c", f"alias.gitmem-edit=! {editor}", "gitmem-edit", path]
        if code := subprocess.run(command, cwd=self.root).returncode:
            raise GitmemError(f"the editor {editor} exited with {code}")

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content for each object id, `REV:PATH` or `:PATH`; None where there is no blob."""
        # A line end cannot be asked for in batch mode, and an empty name is simply missing.
        request = os.fsencode("".join("\n" if "\n" in name else f"{name}\n" for name in names))
        replies = io.BytesIO(self.git("cat-file", "--batch", stdin=request) if names else b"")
        return [_read_reply(replies, sys.maxsize)[0] for _ in names]

    def filtered_blob(self, name: str, path: str) -> bytes:
        """A blob as it would be checked out at `path`: git-crypt and LFS store something else."""
        return self.git("cat-file", "--filters", f"--path={path}", name)

    def blob_chunks(self, name: str) -> Iterator[bytes]:
        """Yield a blob that may be too large to hold."""
        return self.stream("cat-file", "blob", name)


class BlobReader(ExitStack):
    """Reads blobs one by one from a single git process. Use it in a `with`."""

    def __init__(self, repo: Repo) -> None:
        super().__init__()
        self._repo = repo
        self._git: subprocess.Popen[bytes] | None = None

    def read(self, name: str, limit: int) -> bytes | None:
        """At most `limit` bytes of the blob with this id or `REV:PATH`. None if git lacks it."""
        if "\n" in name:
            return None
        if not self._git or self._git.returncode is not None:
            self._git = self.enter_context(start(self._repo.root, ("cat-file", "--batch")))
        assert self._git.stdin and self._git.stdout
        is_complete = False
        try:
            self._git.stdin.write(os.fsencode(name) + b"\n")
            self._git.stdin.flush()
            data, is_complete = _read_reply(self._git.stdout, limit)
        finally:
            # The rest of this reply would be taken for the start of the next.
            if not is_complete:
                self.close()
        return data


def _read_reply(replies: IO[bytes], limit: int) -> tuple[bytes | None, bool]:
    """The blob in the next reply of `cat-file --batch`, and whether all of the reply was read."""
    header = replies.readline().split()
    if not header or not header[-1].isdigit():
        # With no header, git has exited, as it does in a partial clone that may not fetch.
        return None, bool(header)
    size = int(header[-1])
    data = replies.read(min(size, limit))
    is_complete = size <= limit and replies.read(1) == b"\n"
    return data if header[1] == b"blob" else None, is_complete


def without_credentials(url: str) -> str:
    """Drop a URL's password and, over HTTP, its user name and query, which may be tokens."""
    url = re.sub(r"(?is)^((?:git\+)?https?://)(?:[^/]*@)?([^?]*).*", r"\1\2", url)
    return re.sub(r"^([\w+]+://[^/:@]*):[^/]*@", r"\1@", url)


def remote_address(url: str) -> str:
    """Return `host/path`, without scheme, user, port and suffix, or "" for a folder."""
    if url.startswith("file://") or not re.match(r"[^/\\]{2,}:", url):
        return ""
    url = re.sub(r"^\w[\w+]*://(?:[^/]*@)?([^/:]*)(?::\d*)?", r"\1", url)
    url = re.sub(r"^(?:[^/:]*@)?([^/:]*):/*", r"\1/", url)
    return url.rstrip("/").removesuffix(".git")


def remote_addresses(repo: Repo) -> list[str]:
    """The remotes' addresses: upstream's, which has a fork's pull requests, then origin's."""
    urls = repo.remote_urls(repo.common_dir)
    first = [urls.pop(f"remote.{name}.url", "") for name in ("upstream", "origin")]
    return [address for url in [*first, *urls.values()] if (address := remote_address(url))]


def remote_refs(url: str, cwd: str | None) -> dict[str, str]:
    """The commit of HEAD and of each branch and tag. It asks the remote."""
    listing = run(cwd, ("ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"))
    rows = (row.partition("\t") for row in os.fsdecode(listing).splitlines())
    # An annotated tag is listed twice, the second time with ^{} and its commit.
    return {re.sub(r"^refs/(?:heads|tags)/|\^\{\}$", "", ref): commit for commit, _, ref in rows}
