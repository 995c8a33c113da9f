"""Reading a decision record's title, date and status, and what replaced what."""

import html
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from gitmem.markdown.document import Document
from gitmem.markdown.frontmatter import Value
from gitmem.store.entry import LIVE, PROPOSED, RECORD_STATUSES, RETIRED, TURNED_DOWN
from gitmem.store.records import discover, references
from gitmem.text import dates

_MAX_LINE = 1000

# All but the patterns for titles see lines as `_normalized` leaves them, where a link is `\0N\0`.
_WORDS = "|".join(sorted(RECORD_STATUSES, key=len, reverse=True))
# "This architecture decision" "has since been"
_THIS = r"this(?: (?:\w+ ){0,2}?(?:adr|decision|record|document|proposal|rfc|design|one))"
_IS = r"(?: (?:is|was|has|been|now|since|later|hereby|fully|completely|effectively|also))*"
_DATE = (
    r"(?<!\d)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?(?:st|nd|rd|th)?[ -][a-z]{3,9},?[ -]\d{4}"
    r"|[a-z]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4})"
)
# What may precede the word that matters: marks, a date, a label.
_OPENING = rf"(?:[\W_]|{_DATE}|x\]|(?:status|note|update|warning|important)\b)*+"
_STATUS = rf"{_OPENING}(?:{_THIS}{_IS} |(?:in|under|currently) )?({_WORDS})\b"
# A later sentence gives a status only if it says little else: not "Rejected options follow".
_AFTER_A_STATUS = r"\s*(?:$|[^\w\s]|\d|(?:by|on|in|as|at|since|because|due|with)\b)"
# A negated status. "Not implemented" is left out, since that decision may still be in force.
_DENIED = (
    rf"{_OPENING}(?:{_THIS}{_IS} )?(?:(?P<ended>no longer)|not|never|non?|nicht|niet|não|не|未|不)"
    r"[ -](?:(?:yet|been) )*(?:accepted|approved|adopted|agreed|(?P<open>decided|final)"
    r"|(?(ended)(?:active|valid|applicable|applies|relevant|in (?:use|force|effect))|(?!)))\b"
)

# What limits a succession, so that it retires nothing: "parts of ADR-3", "ADR-3's format".
_IN_PART = (
    r"\b(?:partial(?:ly)?|partly|in part|parts? of|(?:portion|aspect|(?:sub)?section)s?|some of"
    r"|only (?:where|for|in|as|on))\b|[\d\0]['’]s\b|\sonly\s*(?:[(),.]|$)"
)
# "Supersedes the retry policy in ADR-3" leaves the rest of it, and "the decision in" does not.
_ONE_POINT = (
    r"[\s:|]*+(?!(?:(?:the|our|all|both|an?|earlier|previous|prior|original|old|whole|entire) )*+"
    r"(?:what|everything|decisions?|approach|design|proposal|records?|of|in)\b)"
    rf"(?:(?!{references.ANY})\S+ )+?(?:in|of|from) (?:adrs )?(?:{references.ANY})"
    r"|.*?[\d\0][ ,(]*§"
)
# How the old record words a succession. `_NEW_SIDE` is how the new one does.
_OLD_SIDE = (
    r"(?:(?:super[sc]ee?ded|replaced|deprecated|obsoleted|reverted|overridden|invalidated)"
    rf"(?: \([^()]{{1,80}}\)| (?:on |in )?{_DATE},?)?[ _-]?by"
    r"|(?:super[sc]eded|deprecated|rejected|withdrawn|abandoned) in favou?r of)"
)
_NEW_SIDE = r"super[sc]edes|we (?:hereby )?super[sc]ede|replaces|obsoletes|deprecates|overrides"
# A template's field that says nothing, though it opens with a status.
_LEFT_EMPTY = (
    rf"\W*(?:{_OLD_SIDE}|{_NEW_SIDE}|{_WORDS}) ?[:|] *"
    r"(?:[(\[]?(?:none|n/?a|no|not \w+|nothing|null|false|tbd)\b(?! \w)|[–—/-][ |]*$)"
)
_UNFILLED = rf"\W*(?:{_OLD_SIDE}:\W*)?"
# A section with none of these makes no claim.
_CUES = re.compile("super[sc]e|replace|deprecate|obsolete|reverted|overrid|invalidated|in favo")
# "Accepted, then superseded by …", "This ADR refines ADR-1 and supersedes …"
_CLAIM = (
    rf"{_OPENING}(?:(?:{_WORDS})\W+(?:(?:on )?{_DATE}\W+)?(?:(?:and|but|then|now|later) )*)?"
    rf"(?P<subject>(?:{_THIS}|this|it){_IS} (?:.{{1,200}}? and )??)?"
    rf"(?:(?P<old>{_OLD_SIDE}|super[sc]eded(?=:))|(?P<new>{_NEW_SIDE}))\b(?P<rest>.*)"
)
# Looser, since it retires nothing: "Parts of this ADR were superseded by", "Partly replaces".
_PARTIAL_CLAIM = (
    rf".{{0,200}}?\b(?:(?P<old>(?:super[sc]eded|replaced)(?: \w+){{0,2}}? by)|{_NEW_SIDE})"
    r"\b(?P<rest>.*)"
)
# A short number before a full stop may open a title, as in "3. Use Redis".
_STATEMENT_END = (
    r"(?<!\d)[.!]\s+|(?<=\d\d\d)\.\s+|;\s+|\s(?:-+>|→|=>)\s"
    r"|\.\s+(?=(?:\w+ )?(?:super[sc]ede|replaces|amends))"
)
_UNFINISHED_ENDINGS = (",", " and", " by", " been", " is", " was", "supersedes", "supercedes")
_OTHER_RELATION = r"amend\w*|relate[sd]|refines|extends"
# A reference after one of these is no longer part of the claim.
_CHANGE_OF_SUBJECT = rf"\b(?:which|because|since|but|see|while|{_OTHER_RELATION})\b"

# Statuses of several words, and the one word that each amounts to.
_PHRASES = {
    "draft": r"work[ -]in[ -]progress",
    "review": r"(?:needs?|ready for|open for|waiting for) (?:review|approval|feedback|comments)",
    "rejected": r"(?:won['’]?t|will not) ?(?:do|fix|implement)",
}
# An image from shields.io or badgen.net, whose address contains its words.
_BADGE = (
    r"""(?:!\[[^\[\]]*+\]\(|<img [^<>]*?src=["'])[^\s()"']*?"""
    r"""(?:/badge/|/static/(?:v1\?)?)(?P<words>[^\s()"']++)[^()<>]*+[)>]"""
)

# Headings. "Current state" is the system's, not the record's.
_FACT_SECTIONS = (
    r"(?:(?:adr|decision|document) )?(?:status|state)\b|current status|meta|details|header"
)
_LINK_SECTIONS = rf"links?|more information|related|references|supersess|{_OLD_SIDE}|{_NEW_SIDE}"
_BODY_SECTIONS = r"context|decision|status|summary|problem|background|consequences|motivation"
# As in "[Deprecated] Use Redis" or "Use Redis (superseded by ADR-7)", not "Drop (deprecated) v1".
_TITLE_NOTE = (
    rf"(?i)(?!(?<=[a-z] )\(\w+\) \w)"
    rf"[\[(]((?:{_WORDS}|{_NEW_SIDE})\b(?: (?:by )?adr[^\])]*)?)[\])]"
)
_TITLE_NUMBER = (
    r"(?i)^\[?(?:(?:\w+-)?m?adr[ _-]?(?:[a-z]+-)?#?(?:\d+|x+\b)\]?[ :：.)–—-]*"
    r"|(?:adr|(?:architectur\w+ )?decision record(?: \d+)?) ?[:–—-] *"
    r"|\d+(?:[.):] +| [–—-] )|0\d+[ -]+)"
)

# Translations of the few words that decide a record's status.
_REFERENCE = r"(?=:? *(?:\0|\W?m?adr|\d))"
_AS_A_LABEL = r"(?= *(?:[:：|]|$))"
# In French, German, Spanish, Portuguese, Italian, Dutch and Russian. The first match wins.
_SPACED = {
    "partly": "partiellement|en partie|teilweise|parcialmente|parzialmente|gedeeltelijk|частично",
    "superseded by": r"remplacée? par|(?:ersetzt|abgelöst) (?:durch|von)|vervangen door"
    r"|(?:reemplazad|sustituid|substitu[ií]d|superad)[oa] (?:por|pel[oa])|sostituit[oa] da\w*",
    "supersedes": f"(?:remplace|ersetzt|(?:reemplaza|sustituye)(?: al?)?|substitui(?: [oa])?"
    f"|sostituisce|vervangt|заменяет){_REFERENCE}",
    "superseded": r"remplacée?|ersetzt|abgelöst|(?:reemplazad|sustituid|substitu[ií]d|superad)[oa]"
    r"|sostituit[oa]|vervangen|замен[её]н[оа]?",
    "deprecated": r"dépréciée?|obsolète|veraltet|überholt|(?:obsolet|deprecad|depreciad)[oa]"
    r"|deprecat[oa]|verouderd|устарел[оа]?",
    "rejected": r"rejetée?|refusée?|abandonnée?|abgelehnt|verworfen|(?:rechazad|rejeitad)[oa]"
    r"|rifiutat[oa]|afgewezen|отклон[её]н[оа]?",
    "proposed": r"proposée?|brouillon|vorgeschlagen|entwurf|(?:propuest|propost)[oa]|borrador"
    r"|rascunho|bozza|voorgesteld|предложен[оа]?|черновик",
    "accepted": r"acceptée?|adoptée?|akzeptiert|angenommen|(?:aceptad|aprobad|aceit|aprovad)[oa]"
    r"|accettat[oa]|geaccepteerd|принят[оа]?",
    "status": f"(?:statut|[ée]tat|estado|stato|статус){_AS_A_LABEL}",
    "date": f"(?:datum|fecha|дата){_AS_A_LABEL}|data(?=: *\\d)",
    "context": f"(?:contexte|kontext|contexto|contesto|контекст){_AS_A_LABEL}",
    "decision": f"(?:décision|entscheidung|decis(?:ión|ão|ione)|besluit|решение){_AS_A_LABEL}",
}
# In Chinese and Japanese, where no space ends a word.
_UNSPACED = {
    "partly": "部分|一部",
    "superseded by": "已?被(?=.{1,80}(?:取代|替代))",
    "supersedes": f"(?:取代|替代){_REFERENCE}",
    "superseded": "已被?(?:取代|替代)|(?:置き換え|置換)済み?",
    "deprecated": "已?(?:废弃|弃用|废止)|廃止|非推奨",
    "rejected": "已?(?:拒绝|否决)|却下|不採用",
    "proposed": "已?提议|草案|草稿|提案",
    "accepted": "已?(?:接受|采纳|批准)|承認|採用|採択",
    "status": f"(?:状态|状態|ステータス){_AS_A_LABEL}",
    "date": f"(?:日期|日付){_AS_A_LABEL}",
    "context": f"(?:背景|コンテキスト){_AS_A_LABEL}",
    "decision": f"(?:决策|决定|決定){_AS_A_LABEL}",
}
_ENGLISH = [*_SPACED, *_UNSPACED]
_FOREIGN = (
    rf"\b(?:{'|'.join(f'({words})' for words in _SPACED.values())})(?!\w)"
    rf"|{'|'.join(f'({words})' for words in _UNSPACED.values())}"
)


class _Part(NamedTuple):
    """A section without its code, comments and emphasis, and with its links set aside."""

    level: int
    heading: str
    lines: list[str]


def read(path: str, document: Document, matter: Mapping[str, Value]) -> dict[str, Value]:
    """Return the fields of a record's entry.

    `status` is a key of RECORD_STATUSES, or else the record's own words. `date_label` is what it
    says happened on the day `created`, such as "started". `decision` has the headings under which
    it states one. Each of `references.SUCCESSION_KEYS` has references to other records.
    """
    links = references.Links(document.uncommented)
    title = _title(path, document, matter)
    parts = _parts(document, links)
    notes = [note.lower() for note in re.findall(_TITLE_NOTE, title)]
    facts = []
    for key, value in matter.items():
        words = links.set_aside(value if isinstance(value, str) else ", ".join(value))
        facts.append(_in_english(f"{key.removeprefix('adr_')}: {words[:_MAX_LINE]}".lower()))
    facts += [*notes, *parts[0].lines, *_columns(parts[0].lines)]
    status = _labelled(facts, "status|state")
    for part in _fact_sections(parts):
        facts += [part.heading, *part.lines, *_columns(part.lines)]
        beside = re.sub(r"^[\w ]*(?:[:–—-]|$)", "", part.heading)
        under = [beside, *part.lines] if "stat" in part.heading else []
        status = status or _labelled([*_columns(part.lines), *part.lines], "status") or under
    status = status or _under_a_subtitle(parts)
    claims = _claims(facts, parts[1:], links)
    word = _status([links.words(line) for line in status])
    if RECORD_STATUSES.get(word) == RETIRED:
        if not claims["superseded_by"] and word not in TURNED_DOWN:
            claims["superseded_by"] = _pointed_to(status, links)
    elif claims["superseded_by"] and not claims["partly_superseded_by"]:
        word = "superseded"
    else:
        word = _with_hints(word, path, [*notes, *parts[0].lines[:4]])
    decides = [p.heading for p in parts if re.match(r"(?:the )?(?:decision|resolution)", p.heading)]
    dated = [*_labelled(facts, "(?:decision |rev)?date|created|decided"), *status]
    dated += [line for line in facts if re.match(r"\W*date\b", line)]
    dated += parts[0].lines[:3]
    dated += [line for part in parts if part.heading == "changelog" for line in part.lines]
    return {"title": title, "status": word, "decision": decides, **_date(path, dated), **claims}


def _with_hints(stated: str, path: str, opening: list[str]) -> str:
    """Return the status, unless a banner or a folder such as `deprecated/` retires the record."""
    folder = posixpath.basename(posixpath.dirname(path)).lower().strip("_")
    folder = {"archive": "archived", "drafts": "draft"}.get(folder, folder)
    banner = re.compile(rf"{_OPENING}(?:{_THIS}{_IS} )?({_WORDS})\W*")
    hints = [match[1] for match in map(banner.fullmatch, opening) if match]
    if folder in RECORD_STATUSES:
        hints.append(folder)
    retiring = [hint for hint in hints if RECORD_STATUSES[hint] == RETIRED]
    return next(filter(None, [*retiring, stated, *hints]), "")


def _pointed_to(status: list[str], links: references.Links) -> list[str]:
    """What a retired status sends its reader to, as in "Deprecated. See ADR-7"."""
    for sentence in _statements(status):
        clause = re.split(rf"\b(?:{_NEW_SIDE}|{_OTHER_RELATION})\b", sentence)[0]
        if targets := links.references(clause):
            return [target for target in targets if not target.startswith("\t")][:1]
    return []


def _title(path: str, document: Document, matter: Mapping[str, Value]) -> str:
    title = matter.get("title")
    if not title or not isinstance(title, str):
        first = document.headings[0].title if document.headings else ""
        is_a_section = re.fullmatch(rf"(?i)\W*(?:{_BODY_SECTIONS}|title)\W*", first)
        title = "" if is_a_section else document.title or first
    words = discover.numbered(discover.stem_of(path))[1].replace("-", " ").replace("_", " ")
    is_placeholder = re.search(r"(?i)(?:^|[:–—-] )(?:architectur\w+ )?decision record$", title)
    unnumbered = "" if is_placeholder else re.sub(_TITLE_NUMBER, "", title.strip("* "))
    return unnumbered or words[:1].upper() + words[1:] or title or discover.stem_of(path)


def _parts(document: Document, links: references.Links) -> list[_Part]:
    """Split a record: first all that precedes the body, without the title; then each section."""

    def cleaned(line: str) -> str:
        return _normalized(line[:_MAX_LINE], links) if line else ""

    lines = document.uncommented.split("\n")
    headings = document.headings
    if headings and not re.fullmatch(rf"(?:{_BODY_SECTIONS})\W*", cleaned(headings[0].title)):
        lines[headings[0].start : headings[0].end] = [""] * (headings[0].end - headings[0].start)
        headings = headings[1:]
    starts = [(0, "", document.matter.end), *((h.level, h.title, h.end) for h in headings)]
    ends = [*(heading.start for heading in headings), len(lines)]
    parts: list[_Part] = []
    for (level, title, start), end in zip(starts, ends, strict=True):
        heading = re.sub(r"^[\W\d]+", "", cleaned(title))
        words = " ".join([heading, *lines[start:end]]).lower()
        # Most of a record is irrelevant here, and cleaning it is the slow part.
        is_factual = len(parts) < 2 or re.match(f"{_FACT_SECTIONS}|change ?log", heading)
        needed = is_factual or _CUES.search(words)
        parts.append(_Part(level, heading, list(map(cleaned, lines[start:end])) if needed else []))
    return parts


def _normalized(line: str, links: references.Links) -> str:
    """Put a line in lower case and English, without markup or what is struck out or unticked."""
    line = re.sub(r"~~[^~]*+~~|<(?:s|del)>[^<]*+</\w+>|^\W*\[ \].*", "", line)
    line = re.sub(rf"\[{_BADGE}\](\([^()]*+\))", _badge_as_text, line)
    line = re.sub(_BADGE, _badge_as_text, line)
    line = re.sub(r'<a href="([^"<>]*+)"[^<>]*+>([^<]*+)</a>', r"[\2](\1)", line)
    line = re.sub(r"<br ?/?>|</t[dh]>(?=\s*<t[dh])", " | ", links.set_aside(line))
    line = re.sub(r"</?\w+(?: \w+=[^<>]*| ?/)?>|(?<!\S):[a-z][\w+-]*:(?= )", "", line)
    line = re.sub(r"^ *[*+] ", "- ", line)
    line = re.sub(r"[*`]|(?<![^\W_])_+|_+(?![^\W_])", "", html.unescape(line))
    line = _in_english(" ".join(line.replace("\u2011", "-").lower().split()))
    return "" if re.match(_LEFT_EMPTY, line) else line


def _badge_as_text(badge: re.Match[str]) -> str:
    """Return a badge as a labelled fact, followed by the link that it carries, if any."""
    address = unquote(badge["words"]).lower().replace("--", "\u2011").replace("_", " ")
    query = dict(re.findall(r"(label|message)=([^&]*)", address))
    words = re.split("[-/]", address.partition("?")[0])
    words = [query.get("label", ""), query["message"]] if "message" in query else words[:-1][:2]
    *labels, message = words or [""]
    link = f" [ ]{badge[2]}" if badge.lastindex == 2 else ""
    is_status = labels in ([], [""], ["adr"], ["decision"]) and re.match(_STATUS, message)
    return f" | {'status' if is_status else ''.join(labels)}: {message}{link} "


def _in_english(line: str) -> str:
    """Translate the words that decide a status, in a line that is in lower case."""

    def english(match: re.Match[str]) -> str:
        word = _ENGLISH[(match.lastindex or 0) - 1]
        space_before = " " if line[match.start() - 1 : match.start()].isalnum() else ""
        space_after = " " if line[match.end() : match.end() + 1].isalnum() else ""
        return space_before + word + space_after

    return re.sub(_FOREIGN, english, line).replace("：", ":")


def _fact_sections(parts: list[_Part]) -> Iterator[_Part]:
    """Yield the sections that give the status. One deep in the body is about something else."""
    top = max((p.level for p in parts if re.fullmatch("context|decision", p.heading)), default=2)
    pattern = rf"(?:{_FACT_SECTIONS})(?:data| history)?(?:\W*|:.*| [–—-] .*)"
    for index, part in enumerate(parts):
        named = re.fullmatch(pattern, part.heading)
        if named and (index <= 2 or (part.level <= max(top, 2) and "status" in part.heading)):
            yield part


def _under_a_subtitle(parts: list[_Part]) -> list[str]:
    """Find a status in a list under the first subheading. A lone `status:` may be a sample."""
    first = [part for part in parts[1:2] if not re.match(_BODY_SECTIONS, part.heading)]
    facts = [line for part in first for line in part.lines[:8] if line.startswith(("-", "|"))]
    return list(filter(re.compile(_STATUS).match, _labelled(facts, "status")))


def _columns(lines: list[str]) -> list[str]:
    """A table with its labels across the top, as labelled lines."""
    for at, (head, rule) in enumerate(pairwise(lines[:-1])):
        if "|" in head and re.fullmatch(r"[|: -]+", rule):
            labels = _cells(head)
            if "status" in labels[1:] or ("status" in labels and not re.match(_STATUS, labels[-1])):
                rows = list(map(_cells, takewhile(lambda row: "|" in row, lines[at + 2 :])))
                # Rows that open with a date are a history. Others may be about other records.
                rows = rows if labels[0] in ("date", "status") else rows[:1]
                columns = zip(labels, *rows, strict=False)
                return [f"{key}: {'; '.join(cells)}"[:_MAX_LINE] for key, *cells in columns]
    return []


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip("|").split("|")]


def _labelled(lines: list[str], label: str) -> list[str]:
    """The value of the first line with this label. A label alone on its line heads its value."""
    label = rf"(?:(?:adr|current|decision) )?(?:{label}) *"
    pattern = rf"(?:^\W*?|\s[|·•]\s+|\d\d ){label}(?:[:：]|$)|^\|? *{label}\|"
    rows = [line for line in lines if line]
    values = []
    for line, below in zip(rows, [*rows[1:], ""], strict=False):
        if match := re.search(pattern, line):
            value = line[match.end() :].strip(" |")
            values.append(value or ("" if re.match(r"\W*[\w -]+[:|]", below) else below))
    # The head of a table can look like a label too.
    known = [value for value in values if re.match(_STATUS, value)]
    return [value for value in known + values if value][:1]


def _statements(lines: list[str]) -> Iterator[str]:
    """Split into statements. A line that is cut short continues, and a list's head repeats."""
    joined: list[str] = []
    head = ""
    item = rf"(?:[-+] |\d+\. )?\W*?(?:{references.ANY})|[-+] [^:]*?(?:{_IN_PART})"
    for line in filter(None, lines):
        is_cut = joined and joined[-1].endswith(_UNFINISHED_ENDINGS)
        if head and re.match(item, line):
            if joined[-1] == head:
                joined.pop()
            joined.append(f"{head} {line}")
        elif is_cut and line[0] not in "-|+" and len(joined[-1]) < _MAX_LINE:
            joined[-1] += f" {line}"
        else:
            joined.append(line)
            head = line if re.search(rf"(?:{_OLD_SIDE}|{_NEW_SIDE}):?$", line) else ""
    for line in joined:
        yield from re.split(_STATEMENT_END, line)


def _status(lines: list[str]) -> str:
    """Return the status. Where the lines keep a history, the one furthest along counts."""
    lines = [re.sub(rf" \(({_WORDS})\)", r"; \1", row) for row in lines if not _lists_choices(row)]
    for word, phrase in _PHRASES.items():
        lines = [re.sub(rf"^({_OPENING}){phrase}\b", rf"\1{word}", line) for line in lines]
    sentences = [text for text in _statements(lines) if not re.fullmatch(_UNFILLED, text)]
    if not sentences:
        return ""
    statuses = [
        match[1]
        for sentence in sentences
        if (match := re.match(_STATUS, sentence))
        and (sentence is sentences[0] or re.match(_AFTER_A_STATUS, sentence[match.end() :]))
        and not (RECORD_STATUSES[match[1]] == RETIRED and re.search(_IN_PART, sentence))
    ]
    if statuses:
        priority = [RETIRED, LIVE, PROPOSED]
        return min(statuses, key=lambda word: priority.index(RECORD_STATUSES[word]))
    first = sentences[0]
    # "Not accepted", "Not yet approved" or "No longer valid".
    if (denied := re.match(_DENIED, first)) and not re.search(_IN_PART, first):
        if denied["ended"]:
            return "obsolete"
        return "proposed" if denied["open"] or re.search(r"\byet\b", first) else "rejected"
    return re.sub(r"^\W+", "", first)[:60].rstrip(" .")


def _lists_choices(line: str) -> bool:
    """Whether a line is left over from a template, as `proposed | accepted | rejected` is."""
    statuses = set(re.findall(rf"\b(?:{_WORDS})\b", line))
    return len(statuses) > 2 and re.search(r"[|/]|\bor\b|\betc\b", line) is not None


def _claims(facts: list[str], body: list[_Part], links: references.Links) -> dict[str, list[str]]:
    """The references to what a record replaces or is replaced by, by `SUCCESSION_KEYS`."""
    passages = [(facts, True)]
    for part in body:
        passages.append(([part.heading, *part.lines], bool(re.match(_LINK_SECTIONS, part.heading))))
        opening = next(filter(None, part.lines), "")
        if re.fullmatch("decision(?: outcome)?", part.heading) and re.match(_OLD_SIDE, opening):
            passages.append(([opening], True))
    claims: dict[str, list[str]] = {key: [] for key in references.SUCCESSION_KEYS}
    for lines, is_about_the_record in passages:
        for sentence in _statements(lines):
            claim = re.match(_CLAIM, sentence)
            if not (match := claim or re.match(_PARTIAL_CLAIM, sentence)):
                continue
            opening, rest = sentence[: match.start("rest")], match["rest"]
            rest = re.split(_CHANGE_OF_SUBJECT, rest)[0]
            side = "superseded_by" if match["old"] else "supersedes"
            is_one_point = not match["old"] and re.match(_ONE_POINT, rest)
            if is_one_point or re.search(_IN_PART, opening + rest):
                is_about_itself = is_about_the_record or re.search(_THIS, opening)
                if is_about_itself and not links.references(re.sub(_DATE, "", opening)):
                    claims[f"partly_{side}"] += links.references(rest)
            elif claim:
                is_explicit = is_about_the_record or re.match(_THIS, claim["subject"] or "")
                if is_explicit or re.search("super[sc]ede", claim["new"] or ""):
                    claims[side] += links.references(rest)
    return claims


def _date(path: str, lines: list[str]) -> dict[str, str]:
    """The first date in the lines or else in the file's name, and the word that labels it."""
    labelled = rf"(?:\b(started|revised|updated|{_WORDS})(?: on)?\W+)?({_DATE})"
    written = [found for line in lines for found in re.findall(labelled, line)]
    named = re.findall(r"^(\d{4})[_-]?(\d\d)[_-]?(\d\d)(?!\d)", discover.stem_of(path))
    for label, text in [*written, *(("", "-".join(parts)) for parts in named)]:
        with suppress(ValueError):
            return {"created": str(dates.parse(text)), "date_label": label}
    return {}
