import base64
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitmem.render.site import body
from gitmem.render.site.coverage import Coverage
from gitmem.render.site.hrefs import SiteLinks
from gitmem.render.site.pages import catalogue
from gitmem.store import entry
from gitmem.store.store import Store
from tests.support.site import HOSTILE_BODIES, PNG, Site, parsed, write_hostile_store

PAGE = "decisions/subject"
SCRAPS = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "a",
    "# ",
    "## ",
    "- ",
    "> ",
    "---",
    "\n===\n",
    "|",
    "|---|",
    "*",
]
SCRAPS += [
    "[[a]]",
    "![[a.png]]",
    "[[a|",
    "]]",
    "[",
    "]",
    "![",
    "](",
    ")",
    '"',
    "'",
    "\\",
    "`",
    "```",
]
SCRAPS += [
    "<",
    ">",
    "<!--",
    "-->",
    "<i onclick=x>",
    "<a id=x>",
    "</a>",
    "{#x}",
    "$",
    "$$",
    "[^1]",
    ": ",
]
SCRAPS += [
    "a.png",
    "javascript:x",
    "https://a.invalid/",
    "&#0;",
    "&#xfdd0;0&#xfdd1;",
    "\ufdd0",
    "\f",
]
SCRAPS += [" onclick=x ", "[ ] ", "\n[^1]: ", "\n[a]: ", "[a]", "&quot;", "<br>", "<table>", "\t"]
SCRAPS += ["<b>", "</b>", "<div>", "</div>", "<li>", "</li>", "<a href=a.png>", "<img src=a.png>"]


def rendered(project, text, *flags):
    project.entry(PAGE, text)
    project.commit()
    return Site(project, *flags)[PAGE].one(".text")


def test_nothing_in_a_hostile_store_becomes_markup_or_an_address(project):
    titles = write_hostile_store(project)

    site = Site(project)

    for name, page in site.pages.items():
        main = page.one("main")
        assert not {each.tag for each in main.all()} & {"script", "style", "iframe", "b"}, name
        assert [key for each in page.all() for key in each.attributes if key[:2] == "on"] == []
        assert all("assets/" in each.attributes["src"] for each in page.all("img")), name
        ids = [each.attributes["id"] for each in page.all() if "id" in each.attributes]
        assert len(ids) == len(set(ids)), name
    assert site.dead_ends() == []
    for name, title in titles.items():
        assert site[name].one("h1").text == title.replace("`code`", "code")
    assert HOSTILE_BODIES[0] in site["maxims/hostile-0"].one(".text").text
    assert Site(project, "--title", "<i>{{ 6 }}")["index"].one("b").text == "<i>{{ 6 }}"


def test_wiki_links_take_the_title_and_lead_to_the_heading(project):
    project.entry("knowledge/缓存/content", "## When to *drop* it\n\n## 时机", title="The cache")
    text = (
        "[[缓存]], [[缓存#when to drop it|dropping]], [[缓存#时机]], [[#Own]], [[gone]]\n\n## Own"
    )

    shown = rendered(project, f"{text}\n\n`[[缓存]]`\n\n```\n[[缓存]]\n```\n\n<!-- [[缓存]] -->")

    address = "../knowledge/%E7%BC%93%E5%AD%98.html"
    assert shown.links == {
        "The cache": address,
        "dropping": f"{address}#when-to-drop-it",
        "The cache › 时机": f"{address}#%E6%97%B6%E6%9C%BA",
        "Own": "../decisions/subject.html#own",
        "": "#own",
    }
    assert shown.one(".broken").text == "gone"
    assert [code.text for code in shown.all("code")] == ["[[缓存]]"] * 2
    assert Site(project).dead_ends() == []


def test_a_link_with_an_alias_does_not_split_a_table_cell(project):
    project.entry("maxims/other")
    shown = rendered(project, "| A | B |\n|---|---|\n| [[other|one]] | [[other\\|two]] |")
    assert [cell.text for cell in shown.all("td")] == ["one", "two"]


def test_headings_with_the_same_words_get_their_own_anchors(project):
    shown = rendered(
        project, "## Why\n\n## Why\n\n## Why 1\n\nUnder\n---\n\n## Name\u0301d {#mine}"
    )
    ids = [each.attributes["id"] for each in shown.all() if "id" in each.attributes]
    assert ids == ["subject", "why", "why-1", "why-1-1", "under", "naméd", "mine"]


def test_a_heading_in_a_quote_or_a_list_has_an_anchor(project):
    shown = rendered(project, "> ## Quoted [[#Step]]\n\n- ### Step")
    assert [each.attributes["id"] for each in shown.all("h3")] == ["step"]
    assert shown.links["Step"] == "../decisions/subject.html#step"


def test_code_is_highlighted_where_its_language_is_known(project):
    shown = rendered(project, "```python\nimport os\n```\n\n```unheard-of\nimport os\n```")
    assert [len(block.all(".kn")) for block in shown.all("pre")] == [1, 0]
    assert [block.text for block in shown.all("pre")] == ["import os"] * 2


def test_code_is_escaped_once_and_loses_a_shared_indent(project):
    shown = rendered(project, "`a < b &amp;` &lt;\n\n        if a < b:\n          c")
    assert shown.one("p").text == "a < b &amp; <"
    assert shown.one("pre").one("code").children == ["if a < b:\n  c"]


def test_an_ordinary_link_to_an_entry_is_a_backlink_too(project):
    project.entry("maxims/other")
    assert rendered(project, "[it](../maxims/other.md)").links == {"it": "../maxims/other.html"}
    assert Site(project)["maxims/other"].one("#_from").links == {"Subject": f"../{PAGE}.html"}


def test_an_address_keeps_what_looks_like_maths(project):
    address = "https://a.invalid/$a$?$top=1&$skip=2"
    assert rendered(project, f"[it]({address}) and $x$").links == {"it": address}


def test_files_link_to_the_forge_only_when_the_user_says_where_it_is(project):
    project.write("src/a b.py", "")
    text, forge = "[it](../../src/a%20b.py) [out](../../../x)", "https://example.invalid/o/n"

    assert rendered(project, text).links == {}
    assert rendered(project, text, "--source-url", f"{forge}/").links == {
        "it": f"{forge}/blob/HEAD/src/a%20b.py"
    }
    assert "not a web address" in project.mem("site", "--source-url", "javascript:x").err


def test_only_pictures_that_git_tracks_are_copied(project, tmp_path):
    (tmp_path / "outside.png").write_bytes(b"private")
    project.write(".gitignore", "ignored.png")
    project.write("ignored.png", b"private")
    project.write("notes.txt", "private")
    project.write("own.png", PNG)
    (project.root / "link.png").symlink_to(tmp_path / "outside.png")
    (project.root / "up").symlink_to(tmp_path)
    paths = ["own.png", "ignored.png", "link.png", "up/outside.png", "../outside.png", "notes.txt"]
    text = " ".join(f"![{path}](../../{path})" for path in paths)

    shown = rendered(project, f"{text} ![abs]({tmp_path}/outside.png) ![far](https://a.invalid/a)")

    site = Site(project)
    assert site.files[shown.one("img").attributes["src"].removeprefix("../")] == PNG
    assert shown.links == {"far": "https://a.invalid/a"}
    assert site.mentions("private") == []


def test_an_svg_is_never_a_file_whose_scripts_could_run(project):
    project.write("a.svg", "<svg><script>x</script></svg>")
    assert rendered(project, "![a](/a.svg)").one("img").attributes["src"].startswith("data:image")


def test_a_picture_may_be_embedded_in_the_text(project):
    address = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    shown = rendered(project, f"![a][1] ![b](data:text/html;base64,AAAA)\n\n[1]: <{address}>")
    assert shown.one("img").attributes["src"] == address


def test_a_check_is_explained_and_a_broken_one_says_why(project):
    sound = "```yaml gitmem-check\nforbid: x\nin: [src/**]\nseverity: error\nfails: [x]\n```"
    shown = rendered(project, f"{sound}\n\n```yaml gitmem-check\nforbids: x\n```")

    first, second = (each.text for each in shown.all("figcaption"))
    assert re.fullmatch(r"Check enforced Finds new lines .* in src/\*\* \.", first)
    assert "not enforced" in second and "forbids" in second


def test_text_that_is_too_much_for_the_renderer_stands_unformatted(project, monkeypatch):
    monkeypatch.setattr(body, "TIMEOUT", 0)
    project.entry(PAGE, "*a* <b>\n" * 5000)

    site = Site(project)

    assert site[PAGE].one(".text").one("pre").text.endswith("*a* <b>")
    assert f"{PAGE}.md is shown unformatted" in site.result.err


@pytest.mark.parametrize("text", ["> " * 3000 + "a", "[" * 3000, "- " * 3000 + "a", "a\r\n\r\nb"])
def test_odd_text_has_a_page(project, text):
    assert rendered(project, text).text


@settings(max_examples=200)
@given(st.lists(st.sampled_from(SCRAPS), min_size=4, max_size=30).map("".join))
def test_any_text_gives_well_formed_and_harmless_html(text):
    path, data = ".pensieve/maxims/a.md", text.encode()
    store = Store([entry.parse(path, data)], lambda _: data, list)
    pages = catalogue(store, list(store))
    links = SiteLinks(store, pages, Coverage(store, {}, []), lambda _: PNG, "")

    html = body.Renderer(links, None).body(pages[path]).html

    for element in parsed(html).all():
        assert element.tag != "i" and "onclick" not in element.attributes
        assert re.match(r"#|\.\./|https://", element.attributes.get("href", "#"))
    assert "\ufdd0" in text or not re.search("\ufdd0|%EF%B7%90", html)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("[a]({})", "https://a.invalid/?id=1&region=eu&section=2&copy=3"),
        ("See {}.", "https://a.invalid/?id=1&region=eu"),
        ("(see {}).", "https://a.invalid/wiki/Go_(game)"),
        ("**{}**, or ({})?", "https://a.invalid/b"),
        ("见{}，然后重试。", "https://a.invalid/b"),
    ],
)
def test_a_web_address_is_linked_whole_and_unchanged(project, text, address):
    shown = rendered(project, text.replace("{}", address))
    assert {link.attributes["href"] for link in shown.all("a")} == {address}


def test_a_picture_that_a_wiki_link_names_from_the_root_is_shown(project):
    project.write("docs/my picture.png", PNG)
    assert "assets/" in rendered(project, "![[docs/my picture.png]]").one("img").attributes["src"]


def test_an_img_tag_is_a_picture_or_a_link_and_an_a_tag_is_a_link(project):
    project.write("a.png", PNG)
    project.entry("maxims/other")
    far = '<img width="9" alt="Far" src="https://a.invalid/a?b&amp;c">'
    near = "<p align=center>\n<IMG SRC='/a.png' onerror=x />\n</p>"
    links = '<a href="../maxims/other.md">It</a> <a href="javascript:x">Not</a>'

    shown = rendered(project, f"{far}\n\n{near}\n\n{links}")

    assert shown.links == {"Far": "https://a.invalid/a?b&c", "It": "../maxims/other.html"}
    assert set(shown.one("img").attributes) == {"src", "alt"}
    assert "<" not in shown.text


def test_formatting_tags_are_kept_in_pairs_and_a_lone_one_is_text(project):
    folded = "<details open onclick=x>\n<summary>More</summary>\n\n- H<sub>2</sub>O\n\n</details>"

    shown = rendered(project, f"{folded}\n\n<ul><li>a<li>b</ul>\n\nA <b> or *a </div>* <name>")

    assert shown.one("details").attributes == {}
    assert shown.one("details").one("sub").text == "2"
    assert len(shown.all("li")) == 3
    assert shown.all("p")[-1].text == "A <b> or a </div> <name>"


def test_a_link_to_a_tracked_document_leads_to_it_and_no_further(project):
    project.write(".gitignore", "mine.md")
    project.write("mine.md", "zebra")
    project.write(
        "docs/README.md", "# *Guide*\n\n## Part\n\n[On](far.md) [Back](/" + f".pensieve/{PAGE}.md)"
    )
    project.write("docs/far.md", "zebra")

    shown = rendered(project, "[a](../../docs/README.md#part) [b](/docs/) [c](/mine.md)")

    site, address = Site(project), "../files/docs/readme-md.html"
    assert shown.links == {"a": f"{address}#part", "b": address}
    assert site["files/docs/readme-md"].one("h1").text == "Guide"
    assert "Back" in site["files/docs/readme-md"].links
    assert site.mentions("zebra") == site.dead_ends() == []
