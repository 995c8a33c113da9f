"""How likely a lesson is to change what someone does next, as opposed to explaining one change.

The weights are a logistic regression's, rounded. benchmarks/README.md says how they were fitted.
"""

import math
import re
from collections.abc import Sequence

from gitmem.capture.mechanical import word_set
from gitmem.text.cues import cues
from gitmem.text.paths import is_support
from gitmem.text.reasons import length, split_label
from gitmem.text.sentences import is_wide

# The scores of a weak reason, of the least that is clear, and of one as likely as not to be kept.
_WEAK, _CLEAR, LASTING = 0.5, 0.6, 0.8
_BASE = -6.2
_ENOUGH_WORDS = 80
_EXPLAINING = word_set("reason inference avoidance cause consequence limitation")
_REASONING = word_set("we would could might")
_OBJECTING = word_set("but however though although unfortunately even")
_EXTERNAL = word_set(
    "rfc spec specification protocol standard upstream peer peers remote client clients browser"
    " browsers kernel os provider providers proxy library libraries windows macos linux posix"
)
_NARRATING = word_set(
    "was were had did didn't wasn't previously now fix fixed fixes commit pr added adds removed"
    " i i'm i've my"
)
_GUARDING = word_set("avoid do don't prevent never limit use stop reject refuse only harden")
_SECURITY = (
    r"\b(?:secur|attack|(?:un)?trust|malicious|inject|vulnerab|cve|spoof|escalat|credential|bypass"
    r"|unbounded|exhaust|(?:un)?safe)"
)
_CONCURRENCY = r"\b(?:deadlock|rac[ey]|concurren|thread|atomic|lock|mutex|goroutine)"
_HARM = r"\b(?:leak|corrupt|hangs?\b|silent|los[et]\b|stall|forever|indefinit|starv|overwrit)"


def score(text: str, subject: str, paths: Sequence[str], *, is_clear: bool) -> float:
    """Score a quoted reason. One that is not clearly stated must be likely to be kept."""
    # A long text would gather every trait by chance.
    text = " ".join(text.split()[:_ENOUGH_WORDS])
    lowered, subject, found = text.lower(), subject.lower(), cues(text)
    words = re.findall(r"[a-z']+", lowered)

    def share(kind: frozenset[str], most: int = 2) -> float:
        return min(sum(word in kind for word in words), most) / most

    odds = (
        _BASE
        + 1.2 * math.log(max(1, min(length(text), _ENOUGH_WORDS)))
        + 1.0 * min(len(found & _EXPLAINING), 3) / 3
        + 0.8 * bool(found & {"obligation", "rule"} and found & _EXPLAINING)
        + 0.4 * share(_REASONING)
        + 0.6 * share(_OBJECTING)
        + 0.5 * max(share(_EXTERNAL), "workaround" in found)
        + 0.9 * ("://" in text)
        + 0.7 * bool(re.search(_SECURITY, f"{subject} {lowered}"))
        + 0.6 * bool(re.search(_CONCURRENCY, lowered))
        + 0.5 * bool(re.search(_HARM, lowered))
        + 0.8 * (split_label(subject)[1].partition(" ")[0] in _GUARDING)
        - 0.5 * share(_NARRATING, 3)
        - 0.5 * ("test" in words or "tests" in words)
        - 0.4 * bool(paths and all(map(is_support, paths)))
    )
    rating = round(_CLEAR + (0.99 - _CLEAR) / (1 + math.exp(-odds)), 2)
    # The traits are English, and cannot tell a lesson from a manual in Chinese.
    return rating if is_clear or (rating >= LASTING and not any(map(is_wide, text))) else _WEAK
