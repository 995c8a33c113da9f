"""The kinds of secret that are recognized, as one table of patterns."""

import re
from collections.abc import Callable
from typing import NamedTuple

# Every repeat below is bounded or possessive and starts at a word's edge, so time stays linear.
_EDGE = r"(?<![A-Za-z0-9_-])"
# What may be glued to a token's front: anything, or for a short prefix, what ends in `_` or `-`.
_GLUED, _JOINED = r"[\w-]{0,60}?", r"(?:[\w-]{0,60}?[_-])??"
_WORD_ENDS = r"(?![_.-]{0,3}+[a-z0-9]|\()"
_VALUE = (
    r"""(?:(?:[bru]{1,2}+(?=\\?["'][^\s,)]))?(?P<quote>(?:\\?["']){3}|``|\\?["'`]|[“‘«「]))?"""
    r"""(?P<secret>(?(quote)(?:[^"'`”’»」\n]|(?!(?P=quote))(?<=\w)["'’](?=\w)){1,512}+"""
    # Latin only, as Chinese puts no space after a value. Listing its range is slow to compile.
    r"""|(?:(?!["'`,;<])[!-~\xa1-\u024f]){1,512}+))"""
)
_ARGUMENTS = r"(?:[^\n]|(?<=\\)\n|(?<=\\\r)\n){0,200}?"
_PASSWORD = r"pass(?:word|wd|phrase)|(?<=_)pass|pwd|密码|口令"
_KEY = (
    r"secret|(?<!publickey)token|credentials?|密钥|令牌"
    r"|(?:api|access|account|app|auth|encryption|license|master|private|secret|signing)[ _-]?key"
    r"(?:_base)?"
)
# Looking at the first letter first halves the time that a long text takes.
_NAME = rf"(?=[acelmpst密口令])(?P<name>(?P<password>{_PASSWORD})|{_KEY})"
_STAGE = r"(?:_?\d{1,2}+|_(?:prod(?:uction)?|staging|dev|test))?"
_TYPE = r"(?:: ?[\w&'\[\]|?. ]{1,30}+(?== ?[\"'])|: ?&?str(?:ing)? ?| string |\[\d{0,4}\] ?)"
_SIGN = r"[A-Za-z0-9+!@#$%^*~]"
# Capitals, small letters and three separate runs of digits: hardly a word, a name or a digest.
_GENERATED = (
    rf"(?<![\w/.%+-])(?=(?:(?:(?!\d){_SIGN}){{0,40}}+\d++){{3}})"
    rf"(?={_SIGN}{{0,40}}?[a-z])(?={_SIGN}{{0,40}}?[A-Z])"
    rf"(?P<secret>[A-Za-z0-9](?:{_SIGN}|[/=_.-](?=[A-Za-z0-9])){{9,512}}+=*+)"
    # Not a call, nor half of a value that goes on behind an escape.
    r"(?![(\[]|\\+[/_u])"
)
_PASSWORD_HINTS = ("passw", "passp", "_pass", "pwd", "密", "口令")
_NAME_HINTS = (*_PASSWORD_HINTS, "secret", "token", "credential", "key", "令牌")

_PLACEHOLDER = (
    r"(?i)[$%][{(]|\$[a-z_]+(?:/|$)|%s$|[\^~]?\d+\.\d+\.\d+$|[<{\[(]|\.\.\.|…|~?\.{0,2}/[a-z._-]+(?:/|$)|https?://|&\w+="
    r"|(.)\1*$|\\+(?:u00|x)3[ad]|your[_ -]|(?:pass(?:word|wd)?|secret|token)$"
    r"|[bru]{1,2}&(?:quot|#x27)$|.*REDACTED|[\w./-]+\.[a-z]{1,5}(?:#[\w.]+(?:@\w+)?|:[\d:-]+)\W?$"
)
# The end of `auth.py#password` or `maxims/hash-the-password`, which names no value.
_PLACE = r"(?:\.[a-z]{1,5}#|(?:maxims|decisions|knowledge|pipelines)/)[\w.-]*$"
# Dotted names, calls, subscripts and generics: code that fetches a secret, not the secret.
_EXPRESSION = r"[&*@$!]?[A-Za-z_]\w*+(?:[(\[<]|(?:(?:\.|->|::)[A-Za-z_]\w*+)++(?:[(\[<?!)]|\.?$))"
_WORDS = r"[&*@_-]*+[A-Za-z]++(?:[_/-]++[A-Za-z]++)*+[.:!?)\]}]*+"
_SLUG = r"[a-z]++(?:[_-](?:[a-z]{1,15}+\d{0,4}+|\d{1,4}+)){3,}+"
_NOT_VALUES = (
    r"(?i)str(?:ing)?|bytes|text|bool(?:ean)?|any|none|null|nil|true|false|yes|required|optional"
    r"|undefined|.*(?:pass|pwd|secret|token).*"
)


def _is_literal(match: re.Match[str]) -> bool:
    return not re.match(_PLACEHOLDER, match["secret"])


def _is_random(match: re.Match[str]) -> bool:
    return _looks_random(match["secret"])


def _is_token(match: re.Match[str]) -> bool:
    """Rule out a vendor's prefix that is only part of a word, or of a name like `sk-learn-v2`."""
    is_name = re.fullmatch(_SLUG, match["secret"])
    return not is_name and (not match["lead"].strip("_-") or _is_random(match))


def _is_url_password(match: re.Match[str]) -> bool:
    """Rule out a placeholder, and a port or scp-like address that a path follows."""
    user, secret = match["user"], match["secret"]
    if "/" in secret and ("@" in user or re.match(r"(?i)(?:\d{1,5}|port)[/?#]", secret)):
        is_host = "." in user or user == "localhost" or "?" in secret
        return not is_host and _looks_random(secret)
    return _is_literal(match) or (secret[0] == "/" and _looks_random(secret))


def _looks_random(value: str) -> bool:
    """Tell a generated string from a name: it keeps switching between cases and digits."""
    value = value[:64]
    switches = re.findall(r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[0-9])", value)
    has_digit = any(character.isdigit() for character in value)
    return len(value) >= 8 and len(switches) >= (3 if has_digit else max(4, len(value) // 5))


def _is_secret_value(match: re.Match[str]) -> bool:
    """Judge the value given to a name such as `password` or `api_key`."""
    value, before = match["secret"], match.string[max(0, match.start() - 120) : match.start()]
    if "=" not in match["sign"] and re.search(_PLACE, before):
        return False
    has_digit = any(character.isdigit() for character in value)
    # Other text with accents, or in another script, is the translation of a label.
    is_latin = value.isascii() or (has_digit and " " not in value and max(value) < "\u0250")
    opens_only = match["quote"] and has_digit and re.fullmatch(r"[<{\[(][^\s>}\])]++", value)
    if len(value) < 4 or not is_latin or not (opens_only or _is_literal(match)):
        return False
    if match["quote"]:
        if " " in value:
            return bool(match["password"]) and not re.search(r"(?i:pass)|^[A-Z ].*\D$", value)
        if match["password"]:
            return not re.fullmatch(r"(?i)[a-z_.-]*pass(?:word|wd)[a-z_.:-]*", value)
        # To a parser, a token is a word. A value that names a secret is a variable's name.
        is_word = match["name"].lower() == "token" or re.search(r"(?i)key|secret|token", value)
        return _looks_random(value) or (len(value) >= 8 and (has_digit or not is_word))
    if re.match(_EXPRESSION, value):
        words = re.findall(r"\w+", value[:128])[:2]
        disguised = match["password"] and re.match(r"[A-Za-z]*+\d++[A-Za-z]", value)
        return bool(disguised) or (has_digit and any(map(_looks_random, words)))
    if re.fullmatch(_WORDS, value):
        return _looks_random(value) or _is_setting(match)
    if match["password"]:
        return len(value) >= 6
    return _looks_random(value) or (len(value) >= 10 and has_digit and not value.isdigit())


def _is_setting(match: re.Match[str]) -> bool:
    """Whether a plain word is set as in `DB_PASSWORD=word`, `password: word` or `;pwd=word;`."""
    if re.fullmatch(_NOT_VALUES, match["secret"]) or not match["secret"][-1].isalpha():
        return False
    sign, after = match["sign"], match.string[match.end() : match.end() + 1]
    if sign == "=" and match["name"].isupper():
        return True
    ends = ("", "\r", "\n", ";") if sign == "=" else ("", "\r", "\n")
    # To a parser a token is a word, and a short word after "key:" is more often prose.
    is_key = match["name"].lower() != "token" and len(match["secret"]) >= 10
    return (bool(match["password"]) or is_key) and sign in ("=", ": ") and after in ends


class Rule(NamedTuple):
    """A kind of secret. The pattern is compiled only if the lower-cased text has a hint."""

    hints: tuple[str, ...]
    pattern: str
    accepts: Callable[[re.Match[str]], bool] = bool


def _token(hints: str, pattern: str, lead: str = _GLUED) -> Rule:
    whole = rf"(?a){_EDGE}(?P<lead>{lead})(?P<secret>{pattern})"
    return Rule(tuple(hints.split()), whole, _is_token)


PRIVATE_KEY = Rule(
    ("private key",),
    # The end line may be outside the hunk, and each line may carry a diff or comment prefix.
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?P<secret>"
    r"(?:(?:\\[nr]|[^A-Za-z0-9]){0,40}+"
    r"(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}+))++"
    r"(?:[\s\S]{0,100}?(?=-----END ))?)",
)
# Secrets that are known by their prefix.
TOKENS = (
    _token("akia asia", r"A[KS]IA[A-Z0-9]{16}(?![A-Z0-9])"),
    _token("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]|github_pat)_\w{20,}+"),
    _token("glpat- glrt- gldt-", r"gl(?:pat|rt|dt)-[\w-]{20,}+"),
    _token("xox xapp-", r"(?:xox[a-z]|xapp)-[\w-]{10,}+"),
    _token("sk-", r"sk-(?:ant-|proj-|(?=[\w-]{0,200}\d)|(?=[A-Za-z]{20}))[\w-]{20,}+", _JOINED),
    _token("k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}+"),
    _token("aiza ya29. gocspx-", r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}+"),
    _token(
        "npm_ hf_ gsk_ hsk_ xai- shpat_ dop_v1_",
        r"(?:(?:npm|hf|[gh]sk|shpat|dop_v1)_|xai-)[A-Za-z0-9]{30}\w*+",
    ),
    _token("pypi-age hvs. age-secret-key-", r"(?:pypi-AgE|hvs\.|AGE-SECRET-KEY-)[\w-]{24,}+"),
    _token("sg.", r"SG\.[\w-]{16,}+\.[\w-]{16,}+"),
    _token(":aa", r"\d{8,10}+:AA[\w-]{30,}+"),
    _token("eyj", r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),
    # The start of a token that was cut short, or whose rest is on a line that we do not see.
    Rule(
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "xox", "sk-", "k_live_", "aiza"),
        rf"(?a){_EDGE}(?P<secret>(?:gh[pousr]_|glpat-|xox[a-z]-|sk-|[sr]k_live_|AIza)[^\W_]{{6,}}+)",
        _is_random,
    ),
)
# Secrets that are known by the text beside them.
VALUES = (
    Rule(
        ("hooks.slack.com", "/api/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<secret>\w{4,30}+/[\w/-]{20,}+)",
    ),
    Rule(
        ("@",),
        # It ends at the first `@` that a clear host follows, or else at the last one.
        r"://(?P<user>[^\s/:\[]{0,200}+):(?P<secret>"
        r"(?:(?!://)\S){1,300}?(?=@[\w-]{1,63}+[.:][\w.:-]{1,200}+(?![^\s/]{0,100}@))"
        r"|(?:(?!://)\S){1,300})@",
        _is_url_password,
    ),
    Rule(("@tcp(", "@unix("), r"\w:(?P<secret>[^\s:]{1,200}?)@(?:tcp|unix)\(", _is_literal),
    Rule(("@",), r"://(?P<secret>[\w-]{20,300}+)@", _is_random),
    Rule(
        ("bearer ", "basic ", "authorization"),
        r"(?i)(?<![a-z])(?:bearer|basic|authorization\W{1,4}token) "
        r"(?P<secret>[a-z0-9._~+/=-]{8,}+)",
        _is_random,
    ),
    Rule(
        ("sig=", "signature=", "session", "sid=", "key "),
        # Signed URLs, cookies, and "the key ...". A hexadecimal key is more often a digest.
        r"(?i)(?:(?:[?&-]sig(?:nature)?|session(?:_?id)?|(?<![a-z])sid)="
        r"|(?<![a-z])key [\"'`]?(?![0-9a-f]++\b))"
        r"(?P<secret>(?=[^\s\d]{0,40}+\d)[a-z0-9%+/=]{24,512}+)(?!_?[a-z0-9(])",
        _is_random,
    ),
    Rule(
        ("password", "passphrase"),
        r"""(?i)pass(?:word|phrase) (?:is|was|to)(?: now)? (["'])(?P<secret>[^"'\n]{4,200}+)\1""",
        lambda match: _is_literal(match) and not re.fullmatch(_NOT_VALUES, match["secret"]),
    ),
    Rule(
        ("curl ",),
        rf"""curl {_ARGUMENTS}(?<=\s)(?:-[fksSLv]{{0,5}}u|--user)[ =]?["']?[^\s:]{{1,80}}+:"""
        r"""(?P<secret>[^\s"']++)""",
        _is_literal,
    ),
    Rule(
        ("mysql", "sshpass", "docker login", "redis-cli"),
        rf"(?:mysql{_ARGUMENTS}\s-p|sshpass -p ?|docker login{_ARGUMENTS}\s-p "
        rf"""|redis-cli{_ARGUMENTS}\s-a )["']?(?P<secret>[^\s"']{{4,}}+)""",
        _is_literal,
    ),
    Rule(
        ("sqlcmd", "osql", "bcp ", "isql", "mongo", "mariadb", "ldap", "cqlsh", "cypher-shell"),
        rf"(?<![a-z])(?:(?:sqlcmd|osql|bcp|isql){_ARGUMENTS}\s-P ?|ldap[a-z]++{_ARGUMENTS}\s-w ?"
        # Docker's `--name mongo -p 27017:27017` is a port.
        rf"|(?:mongo[a-z]*+|cqlsh|cypher-shell){_ARGUMENTS}\s-p ?(?![\d:.]++(?!\S))"
        rf"""|mariadb{_ARGUMENTS}\s-p)["']?(?P<secret>(?!-)[^\s"'`]{{4,}}+)""",
        _is_literal,
    ),
    Rule(
        ("sqlplus", "jdbc:oracle", "sqlldr", "expdp", "impdp", "rman ", "connect "),
        # Oracle's login is `user/password@database`, and its own programs may omit the database.
        r"(?i)(?:(?P<program>(?:sqlplus|sqlldr|expdp|impdp|rman target)(?: -\w+){0,4} )"
        r"""|jdbc:oracle:\w{1,8}:|connect )(?:userid=)?["']?[\w$#]{1,60}+/\\?"?"""
        r"""(?P<secret>[^\s"'`@/\\]{3,200}+)(?(program)(?!/)|\\?"?@)""",
        _is_literal,
    ),
    Rule(
        ("identified ", "password '"),
        r"(?i)(?:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password)"
        r""" (["'])(?P<secret>[^"'\n]{4,200}+)\1""",
        _is_literal,
    ),
    Rule(
        _NAME_HINTS,
        rf"(?i){_NAME}{_STAGE}(?P<sign>(?:{_TYPE}=|(?:\\?[\"'`]\]?|\*\*?|__?)?[ \t\xa0]{{0,40}}+"
        rf"(?:[:?]=|=>|=(?!=)|:(?!:)(?:\*\*)?"
        rf"|>(?=[^\s<]{{1,200}}+</)|：|是|为))[ \t\xa0]{{0,40}}+){_VALUE}",
        _is_secret_value,
    ),
    Rule(
        _NAME_HINTS,
        # A vaguer name, such as `STRIPE_KEY` or `TOKEN_PROD`, needs a long random value.
        r"(?i)(?:key|password|secret|token)(?:_[a-z0-9]{1,12}+)?[\"']? ?[=:] ?[\"']?"
        r"(?P<secret>(?=[^\s\d]{0,40}+\d)[a-z0-9+/=]{24,512}+)" + _WORD_ENDS,
        _is_random,
    ),
    Rule(
        _NAME_HINTS,
        rf"(?i){_NAME}(?P<sign>(?: (?:is|was|to)(?: now)?:?)? )"
        # In a sentence, only a word that mixes letters and digits can be told from prose.
        rf"(?=[\"'`“‘]?+(?=[^\s\d]{{0,60}}+\d)[^\sa-z]{{0,60}}+[a-z])"
        rf"(?![\"'`“‘]?(?:sha|md|utf|base|argon|pbkdf|pkcs|aes|rsa|oauth|rfc|v)-?\d){_VALUE}",
        lambda match: (
            (bool(match["password"]) or _looks_random(match["secret"]))
            and " " not in match["secret"]
            and _is_secret_value(match)
        ),
    ),
    Rule(
        (*_NAME_HINTS, "pass", "pw", "auth", "bearer", "identified by"),
        # Whatever joins the two: a call, a table's bar, `value=`, a few words or a line break.
        rf"(?i:{_NAME}|(?=[abip])(?:pass(?:code)?|(?<![a-z])pw"
        r"|auth(?:orization)?|bearer|identified by))(?![a-z])"
        rf"(?:[^\n]{{1,40}}?|\W{{0,4}}?\n\W{{0,40}}+(?:value\W{{1,4}}+)?){_GENERATED}",
        _is_random,
    ),
)
RULES = (PRIVATE_KEY, *TOKENS, *VALUES)
