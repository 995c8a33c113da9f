import pytest

from gitmem.code import anchors
from gitmem.code.outline import Outline
from gitmem.errors import GitmemError
from gitmem.store import items

CODE = """\
import os

class A:
    size = 1

    def run(self):
        def inner():
            return 1
        return inner

    def stop(self):
        return 2

class B:
    def stop(self):
        return 3
"""


def labels(found):
    return [items.parse(item).label for item in found]


@pytest.mark.parametrize(
    ("path", "content", "typed", "name"),
    [
        ("a.py", CODE, "#run", "A.run"),
        ("a.py", CODE, "::B::stop", "B.stop"),
        ("a.go", "package p\nfunc (s *S) Run() {}\n", "#(*S).Run", "S.Run"),
        ("a.cc", "namespace n { void A::f() {} }\n", "#n::A::f", "A.f"),
        ("a.js", "A.prototype.f = function () {}\n", "#A.prototype.f", "A.f"),
        ("a.js", "class A { #f() {} }\n", "#A.#f", "A.#f"),
        ("a.rb", "class A\n  def ok?; end\nend\n", "#A#ok?", "A.ok?"),
        ("a.md", "# Rate limits, [v2]\n", "#rate-limits-v2", "Rate limits, [v2]"),
        ("a.md", "## Set it up {#setup}\n", "#setup", "Set it up {#setup}"),
        ("a.md", "## Setup {#install}\n", "#setup", "Setup {#install}"),
        ("a.md", '## <a id="s"></a>Setup\n', "#s", '<a id="s"></a>Setup'),
        ("a.md", "## [Setup](http://a.test)\n", "#setup", "[Setup](http://a.test)"),
        ("tool", "#!/usr/bin/env bash\nmain() { :; }\n", "#main", "main"),
        ("-a b,[c].py", "def f(): pass\n", "#f", "f"),
    ],
)
def test_a_symbol_gets_its_full_name(project, path, content, typed, name):
    project.write(path, content)
    source = items.parse(anchors.resolve(project.repo, path + typed).item)
    assert (source.path, source.symbol, source.is_comparable) == (path, name, True)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("a.py#stop", "ambiguous in a.py; choose A.stop or B.stop"),
        ("a.py#runn", "has no symbol runn; did you mean run?"),
        ("a.py:3", "name a PATH, or a PATH#SYMBOL"),
        ("lib/a.py", "did you mean a.py?"),
        ("broken.py#pass", "grammar cannot read line 1 of broken.py"),
        ("notes.txt#f", "has no symbols; cite the whole file"),
        ("../outside.py", "outside the repository"),
        ("link.py", "leaves the repository"),
        ("*.py#f", "is not one file"),
    ],
)
def test_what_cannot_be_anchored_says_why(project, typed, message):
    project.commit(files={"a.py": CODE, "broken.py": "def f(:\n  pass\n", "notes.txt": "f"})
    (project.root / "link.py").symlink_to(project.root / project.write("../outside.py", CODE))
    with pytest.raises(GitmemError) as raised:
        anchors.resolve(project.repo, typed)
    assert message in str(raised.value)


def test_overloads_share_one_fingerprint_and_a_note_says_so(project):
    code = "class A { void f() {} void f(int a) { a++; } }"
    project.write("A.java", code)
    first = anchors.resolve(project.repo, "A.java#f")
    project.write("A.java", code.replace("++", "--"))
    assert "overloaded" in first.note
    assert anchors.resolve(project.repo, "A.java#f").item != first.item


def test_a_path_is_read_from_the_current_folder_then_from_the_root(project, monkeypatch):
    project.commit(files={"src/a.py": CODE})
    monkeypatch.chdir("src")
    found = [
        anchors.resolve(project.repo, typed).item for typed in ("a.py", "src/a.py", ".", "*.py")
    ]
    assert labels(found) == ["src/a.py", "src/a.py", "src", "src/*.py"]


def test_touched_lines_give_the_innermost_symbols_that_are_not_local():
    found = anchors.touched(Outline("a.py", CODE.encode()), [1, 12, 7, 8])
    assert labels(found) == ["a.py#A.run", "a.py#A.stop"]


@pytest.mark.parametrize(("path", "content"), [("a.py", CODE), ("a.py", "f(:"), ("a", "\0\1")])
def test_touched_lines_outside_any_sound_symbol_give_the_file(path, content):
    assert labels(anchors.touched(Outline(path, content.encode()), [1])) == [path]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_the_encoding_of_a_file_is_no_part_of_its_fingerprint(encoding):
    code = "def f():\n    return 'é'\n"
    expected = anchors.touched(Outline("a.py", code.encode()), [2])
    assert anchors.touched(Outline("a.py", code.encode(encoding)), [2]) == expected


def test_a_go_constant_changes_with_its_place_among_iota_values():
    before = anchors.touched(Outline("a.go", b"package p\nconst (\nA = iota\nC\n)\n"), [4])
    after = anchors.touched(Outline("a.go", b"package p\nconst (\nA = iota\nB\nC\n)\n"), [5])
    assert labels(before) == labels(after) == ["a.go#C"]
    assert before != after


def test_each_name_in_a_chain_of_assignments_survives_added_parentheses():
    plain = Outline("a.js", b"var a = b.c = d = function () {}")
    wrapped = Outline("a.js", b"var a = (b.c = (d = function () {}));")
    assert list(plain.symbols) == ["a", "b.c", "d"]
    assert all(wrapped.matches(name, plain.fingerprint(name)) for name in plain.symbols)
