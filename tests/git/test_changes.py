import os

import pytest

from gitmem.git import changes
from gitmem.git.repo import Repo
from gitmem.store.snapshot import Snapshot

NAMES = ["plain.sql", 'an "odd" \\ né\nme.sql']


def edited():
    disk = Snapshot.disk(Repo.find())
    found = changes.on_disk(disk.repo, "HEAD", disk.modified, disk.untracked)
    return [change.path for change in found if change.old_id != change.new_id]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_says_the_same_is_not_edited(project, name):
    project.commit(files={name: "one\n", ".gitattributes": "*.sql text\n"})
    os.chmod(name, 0o755)
    assert edited() == []
    project.write(name, "two\n")
    assert edited() == [name]
    project.git("add", "--all")
    project.write(name, "one\r\n")
    assert edited() == []
    project.git("rm", "--cached", "--force", "*.sql")
    assert edited() == []
    project.write(name, "two\n")
    assert edited() == [name]


def test_a_symlink_that_left_the_index_is_not_edited(project):
    os.symlink("nowhere", "link")
    project.commit()
    project.git("rm", "--cached", "link")
    assert edited() == []
