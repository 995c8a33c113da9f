from pathlib import Path

import pytest

import gitmem.sources
from gitmem.sources.outline import Outline

FRAMES = {
    "py": "async def f():\n    %s\n",
    "js": "async function f() {\n%s\n}\n",
    "ts": "function f() {\n%s\n}\n",
    "go": "package p\nfunc f() {\n%s\n}\n",
    "rs": "fn f() {\n%s\n}\n",
    "java": "class f { void g() {\n%s\n} }\n",
    "c": "void f() {\n%s\n}\n",
    "cpp": "void f() {\n%s\n}\n",
    "cs": "class f { void g() {\n%s\n} }\n",
    "rb": "def f\n%s\nend\n",
    "sh": "f() {\n%s\n}\n",
    "md": "# f\n%s\n",
}

SAME = [
    ("py", "g('a', \"b's\")", "g(\n\"a\",\n'b\\'s',\n)"),
    ("py", "return (a + (b * c))", "return a + b * c"),
    ("py", "a; b", "a\n    b"),
    ("py", "if a: b", "if (a):\n\t\t\tb"),
    ("py", "for (a, b) in (c, d): pass", "for a, b in c, d: pass"),
    ("py", "x = 'a' 'b' f'{c}'", 'x = f"ab{c}"'),
    ("py", "x = 0XAB + 1. + .5E+3 + U'a'", "x = 0xab + 1.0 + 0.5e3 + 'a'"),
    ("py", '"""Old."""\n    a', "'New.'\n    a"),
    ("py", "with (a as b, c as d,): pass", "with a as b, c as d: pass"),
    ("py", "with (a as b): pass", "with a as b: pass"),
    ("py", "from a import (b, c,)", "from a import b, c"),
    ("py", "class A(): del (a, b)", "class A: del a, b"),
    ("py", "x = a + \\\n b", "x = (a\n+ b)"),
    ("py", "x: a[b] | c | None", "x: (\na[b]\n| c\n| None)"),
    ("py", "x[a, b]", "x[a, b,]"),
    ("js", "g('a', {'b': 1.0})\nh()", 'g("a", { b: 1, },);\nh();'),
    ("js", "a && b || c", "(a && b) || c"),
    ("js", "a && (b && c)", "a && b && c"),
    ("js", "x = a => new B", "x = (a) => new B();"),
    ("js", "(function () {}())", ";(function () {})();"),
    ("js", "x = <a b='c'>d e <f/></a>", 'x = (<a b="c">\n  d\n  e{" "}\n  <f />\n</a>)'),
    ("ts", "type A = 'a' | {b: 1, c: 2}", 'type A =\n| "a"\n| { b: 1; c: 2; };'),
    ("ts", "type A = `a${B<'c'>}`", 'type A = `a${B<"c">}`;'),
    ("rs", "macro_rules! m { () => {} }", "macro_rules! m { () => {}; }"),
    ("go", "if (a) { b(); c(1,2) }", "if a {\nb()\nc(\n1,\n2,\n)\n}"),
    ("go", "a = ([]int)(b)", "a = []int(b)"),
    ("go", "var g func() (int)", "var g func() int"),
    ("rs", "match a { B => c(), D => return }", "match a { B => { c() } D => { return; } }"),
    ("rs", "g(|a| a + 1)", "g(|a| { a + 1 },)"),
    ("rs", "assert!(g(|a| a));", "assert!(g(\n|a| { a },\n));"),
    ("rs", "use b::{d, c}; use a;", "use a; use b::{c, d};"),
    ("java", "x = a && b || c; y = z -> 1;", "x = (a && b) || c; y = (z) -> 1;"),
    ("java", 'x = """\n  a\n  """;', 'x = """\n     a\n     """;'),
    ("c", 'int*a[]={1,2}; g("a b");', 'int *a[] = {1, 2,};\ng("a "\n"b");'),
    ("c", "#define A(x) x+1", "#  define A(x) \\\n x + 1 // why"),
    ("cpp", "a<b<c> > d;", "a<b<c>> d;"),
    ("cs", "var a = new[]{1,2};", "var a = new[]\n{\n1,\n2,\n};"),
    ("rb", "puts 'a'; if b then c end", 'puts("a")\nif b\n  c\nend'),
    ("rb", "x = <<~A\n  b\nA", "x = <<~A\n      b\n  A"),
    ("sh", "if a; then b 'c' `d`; fi", 'if a\nthen\n  b "c" \\\n $(d)\nfi'),
    ("md", "* a _b_\nc", "- a *b* c"),
    ("md", "|a|b|\n|-|-|", "| a   | b   |\n| --- | --- |"),
]

DIFFERENT = [
    ("py", "if a:\n        b\n        c", "if a:\n        b\n    c"),
    ("py", "@a\n    def g(): pass", "def g(): pass"),
    ("py", "x = (a + b) * c", "x = a + b * c"),
    ("py", "x = a - (b - c)", "x = a - b - c"),
    ("py", "x = (a or b) and c", "x = a or b and c"),
    ("py", "x = (await a).b", "x = await a.b"),
    ("py", "x = (a,)", "x = (a)"),
    ("py", "x[a,]", "x[a]"),
    ("py", "g((a, b))", "g(a, b)"),
    ("py", "assert (a, b)", "assert a, b"),
    ("py", "x = ['a', 'b']", "x = ['a' 'b']"),
    ("py", "x = 'a b'", "x = 'a  b'"),
    ("py", "x = 'a # b'", "x = 'a # c'"),
    ("py", "x = '{a}'", "x = f'{a}'"),
    ("py", "x = 'a'", "x = b'a'"),
    ("py", "x = '\\n'", "x = r'\\n'"),
    ("py", "x = '\\x41'", "x = '\\\\x41'"),
    ("py", "x = f'{a:>3}'", "x = f'{a:>4}'"),
    ("py", "x = f'{a: >{b}}'", "x = f'{a:>{b}}'"),
    ("py", "x = f'{a=}'", "x = f'{a = }'"),
    ("py", "x = 1", "x = 1.0"),
    ("py", "x = 10e2", "x = 1e2"),
    ("py", "x = 1.05", "x = 1.5"),
    ("js", "return a", "return\na"),
    ("js", "if (a) b()", "if (a); b()"),
    ("js", "for (a;;) {}", "for (;a;) {}"),
    ("js", "x = [a,]", "x = [a,,]"),
    ("js", "(a?.b).c", "a?.b.c"),
    ("js", "new (a())()", "new a()()"),
    ("js", "g((a, b))", "g(a, b)"),
    ("js", "x = () => ({})", "x = () => {}"),
    ("js", "x = () => ({a})", "x = () => {a}"),
    ("js", "x = {a: 'b'}", "x = {a: b}"),
    ("js", "x = `a ${b}`", "x = `a  ${b}`"),
    ("js", "x = <a>b {c}</a>", "x = <a>b\n{c}</a>"),
    ("ts", "let a: (b | c)[]", "let a: b | c[]"),
    ("go", "var a chan (<-chan int)", "var a chan<- chan int"),
    ("go", "a = (*T)(b)", "a = *T(b)"),
    ("go", "return a", "return\na"),
    ("go", "x := (*a).b", "x := *a.b"),
    ("go", "x := `a b`", "x := `a  b`"),
    ("rs", "a()", "a();"),
    ("rs", "(a.b)()", "a.b()"),
    ("rs", "let x = (a,);", "let x = (a);"),
    ("rs", "m!(a => (b,));", "m!(a => (b));"),
    ("rs", 'm!(r"a b");', 'm!(r"a  b");'),
    ("java", "x = (int) (a + b);", "x = (int) a + b;"),
    ("java", "x = ' ';", "x = '\t';"),
    ("c", "#define A(x) x", "#define A (x) x"),
    ("c", "#define A b\nc;", "#define A b c;"),
    ("c", "a - -b;", "a--b;"),
    ("c", 'g("/* a */");', 'g("/* b */");'),
    ("cpp", 'g(R"(a\n b)");', 'g(R"(a\n  b)");'),
    ("cs", 'x = $"a {b}";', 'x = $"a  {b}";'),
    ("rb", "puts a", "puts\na"),
    ("rb", "x = '#{a}'", 'x = "#{a}"'),
    ("rb", "x = '\\n'", 'x = "\\n"'),
    ("rb", "super", "super()"),
    ("rb", "x = <<~A\n  b\nA", "x = <<~A\n  c\nA"),
    ("sh", "a b", "a\nb"),
    ("sh", "a '$b'", 'a "$b"'),
    ("sh", "a $b", 'a "$b"'),
    ("sh", 'a b"c"', 'a b "c"'),
    ("sh", 'a "$b $c"', 'a "$b$c"'),
    ("sh", "a=b", "a= b"),
    ("sh", "a 1.50", "a 1.5"),
    ("sh", "cat <<A\nb $c\nA", "cat <<A\nd $c\nA"),
    ("sh", "cat <<A\n b\nA", "cat <<A\nb\nA"),
    ("md", "```\nif a:\n  b\n```", "```\nif a:\nb\n```"),
    ("md", "Wait 3 s.", "Wait 30 s."),
]


def fingerprint(extension, code):
    found = Outline(f"a.{extension}", (FRAMES[extension] % code).encode()).fingerprint("f")
    assert found
    return found


@pytest.mark.parametrize(("extension", "one", "other"), SAME)
def test_what_a_formatter_does_is_no_change(extension, one, other):
    assert fingerprint(extension, one) == fingerprint(extension, other)


@pytest.mark.parametrize(("extension", "one", "other"), DIFFERENT)
def test_what_looks_like_layout_but_has_meaning_is_a_change(extension, one, other):
    assert fingerprint(extension, one) != fingerprint(extension, other)


def test_a_very_long_expression_does_not_overflow_the_stack():
    chain = " + ".join(["a"] * 3000)
    assert fingerprint("py", chain) != fingerprint("py", f"{chain} + b")


def test_a_real_formatter_changes_no_fingerprint_in_this_package(project):
    originals = {p.name: p.read_bytes() for p in Path(gitmem.sources.__file__).parent.glob("*.py")}
    for name, content in originals.items():
        project.write(name, content)
    style = ("--config", "format.quote-style='single'", "--config", "format.indent-style='tab'")
    assert project.run("ruff", "format", "--line-length", "40", *style).code == 0
    formatted = {name: project.read(name).encode() for name in originals}
    assert formatted != originals
    for name, content in originals.items():
        assert Outline(name, formatted[name]).fingerprint() == Outline(name, content).fingerprint()
