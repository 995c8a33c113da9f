"""Stores and titles for testing the graph, and reading its diagrams back."""

import re

HOSTILE_TITLES = [
    'Say "hi"] --> evil["x',
    "<b>bold</b> <img src=x onerror=alert(1)> & &amp; &#35;",
    "</script><script>document.body.remove()</script>",
    "Cache: why not Redis; #35; #quot; C#",
    "%%{init: {'theme': 'dark'}}%% and %% a comment",
    "`code` and ``` a fence",
    "**bold** _italic_ __init__ snake_case *star* ~~gone~~",
    "Set direction LR here",
    "fa:fa-twitter style x fill:#f00; classDef y color:#fff;",
    "$$x^2$$ costs $5",
    "1. A list",
    "- A bullet",
    "# A heading",
    "> A quote",
    "[a link](page.html) www.example.com http://example.com me@example.com",
    "a|b {c} (d) [e] \\n \\",
    "end",
    "id@{ shape: circle } :::shortTerm",
    "缓存：为什么不用 Redis 🚀 ﬂ°lt;",
    "<!-- gitmem:graph:end -->",
]


def diagrams(markdown):
    return re.findall(r"(?ms)^```mermaid\n(.*?)^```$", markdown)


def edges(source):
    return re.findall(r"(?m)^  (\S+) [-=.]+>(?:\|(.*)\|)? (\S+)$", source)


def ring(count, links):
    """Names and bodies of entries that each link to the next few."""
    for number in range(count):
        targets = (f"[[decisions/d{(number + step + 1) % count}]]" for step in range(links))
        yield f"decisions/d{number}", "Related: " + " ".join(targets)
