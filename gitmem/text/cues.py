"""The English and Chinese phrases with which authors explain themselves, and a search for them.

The search is a table look-up, because a hook cannot afford to compile large patterns.
"""

import re
from functools import cache, lru_cache
from typing import Any

# Phrases are separated by `|`. In a phrase, `a/b` offers either word, `0` stands for any number,
# version or commit id, and `^` for the start of a sentence or clause. The longest phrase wins, so
# the `nothing` row takes back the innocent uses of a cue word.
_ENGLISH = {
    "reason": """
        because | the reason is/was/being/for/why | the rationale/motivation | root cause
        | rationale/reason/why/motive/motivation : | ^ cause : | given that
        | that's/this/that/which is/explains why
        | since the/it/it's/we/we're/they/they're/this/that/these/those/there/there's/a/an/its
        | since our/some/all/no/not/only/most/each/both/you/otherwise/_ | ^ since
        | , as it/it's/they/they're/we/this/that/there/these/those/the/_
        | as it/they/that/this would/can/could/may/might/will/does/doesn't/don't/has/requires
        | as it is/was/has | as they are/were/have | as it's/they're | as there is/are/was
        | as we do/don't/can/can't/cannot/need/no/now/have | as most/otherwise
    """,
    "avoidance": """
        to avoid/prevent | this/which/it avoids/prevents | avoiding the/a/an | preventing
        | help/helps avoid/prevent | this will/should avoid/prevent | to guard/protect against
    """,
    "purpose": """
        so that | in order to | this/which allows/lets us
        | this/which allows/lets users/developers/callers/applications/people
        | this/it is/was necessary/needed/required to/for/by/on/when
        | makes it possible/easier/harder | eliminates/removes the need
        | so we/they can/don't/do | so it can/doesn't/does/won't | so the/its/it's/no/users/people
        | to make it clear/clearer/obvious/easier/possible/work | this/that way ,
        | this/that way we/the/it/they/you/users | this/which ensures/guarantees/saves/protects
        | has/have the advantage/benefit | the advantage/benefit is/being
        | is/are/it's more efficient/robust/reliable/secure/portable/accurate
    """,
    "inference": """
        , so | ^ so | therefore | hence | thus | as a result | consequently | as such
        | which/this/that meant | so we need/have/must | for this/that reason
        | to keep/protect/preserve/ensure/guarantee | to make sure | which/this/that means
        | so that users/you/people can | this/that way | it ensures/guarantees/saves/protects
    """,
    "consequence": """
        otherwise | or else | without this/that/it/which | if we don't/didn't | if we do/did not
        | failing to do so | doing so would/will/can/could/causes | lest
        | or it/we/they/the/you will/would/may/might/can/could | or we'll/it'll/you'll/they'll
        | or users/clients/callers get/see/will
        | would break/crash/deadlock/fail/cause/leak/hang/lose/corrupt/race
    """,
    "cause": """
        due to | owing to | caused/causes/causing | can/could/may/might/will/to cause | leading to
        | led/leads/lead to | resulted/resulting in | which/this/that results in | the culprit
        | can/could/may/might/would/will result in | turns/turned out | triggered by | stems from
        | the problem/issue/bug/cause is/was that | happens/happened/occurs/occurred when/if
        | introduced/introduces/creates/created a regression/bug/race/leak/deadlock
        | this/which/that prevented/broke | would prevent | is/was/were preventing
        | , which leaks/leaked/breaks/crashes/hangs/corrupts/loses/left
    """,
    "symptom": """
        crash/crashes/crashed/crashing | segfault/segfaults/segfaulted/sigsegv | segmentation fault
        | panic/panics/panicked | deadlock/deadlocks/deadlocked | hang/hangs/hung/hanging
        | freeze/freezes/froze | stall/stalls/stalled/stuck | leak/leaks/leaked/leaking
        | corrupt/corrupts/corrupted/corruption/corrupting | race/races/racy/raced | data loss
        | lost/loses/losing | overflow/overflows/overflowed/underflow | use after free | double free
        | out of memory/bounds | oom | infinite/endless loop/recursion | forever
        | regression/regressions/regressed | flaky/flakes/intermittent/intermittently
        | fail/fails/failed/failing/failure/failures | broke/breaks/broken/breakage | to break
        | wrong/wrongly/incorrect/incorrectly/erroneously/spurious/spuriously/bogus/garbled
        | silently | stale | truncated | timed/times/timing out | timeouts | twice | duplicated
        | duplicates | undefined behavior/behaviour | null pointer | nullpointerexception/npe
        | throws/threw/raises/raised | an error/exception | errors/errored out | vulnerability
        | slow/slower/slowdown/quadratic | exhausted/exhaustion/starved/starvation | dropped
        | overwritten/overwrote/clobbered/clobbers | false positive/positives | logged out
        | busy loop/loops | unable to | not work | impossible | problem/problems/problematic
        | unexpected/unexpectedly | unreliable/brittle/fragile | inconsistent | ignored
        | mistakenly/accidentally | inefficient/expensive | exhausts | off by one
    """,
    "contrast": "instead of | rather than | in favor/favour of | as opposed to | instead",
    "rejection": """
        we/i also/first/initially/originally tried/considered/evaluated/explored
        | we/i tried/considered/evaluated/explored/rejected/chose/choose/opted/opt/picked
        | i've/we've tried/considered/chosen/opted | we/i have tried/considered/chosen/opted
        | we/i decided to/against/not/on | we/i went with | ^ chose/considered/tried
        | was/were considered/chosen | was/were/also ruled out | decided against
        | an/one/another/the alternative would/is/was/approach/solution/fix/design
        | alternatives considered | another/other option/approach/way would/was | ^ we could
        | we could also/instead/just/simply | it's/is/be tempting | trade off | tradeoff
        | the/a downside/drawback | we/i looked at/into | we/i also looked | we/i thought about
        | was/is the/another other/obvious option | was/were rejected : | we/i ruled out
    """,
    "obligation": "must/mustn't | ^ always/don't | ^ do not | deliberately/intentionally",
    "rule": "^ never | we/you must/should never/always | from now on | ^ always use/call/run",
    "workaround": """
        workaround/workarounds | work/works/worked/working around | to/of/has/have a bug
        | known/upstream/compiler/kernel/driver/browser bug | quirk/quirks
    """,
    "replacement": """
        replace/replaces/replaced/replacing | switch/switches/switched/switching to/from/back
        | migrate/migrated/migrating to/from | stop/stopped using | ^ pin/downgrade/prefer/swap
    """,
    "limitation": """
        doesn't/don't/didn't support/work/allow/accept/handle/provide/guarantee/have/honor
        | does/do/did not support/work/allow/accept/handle/provide/guarantee/have/honor
        | not supported/available/guaranteed/reentrant/atomic/portable/allowed | not thread safe
        | unsupported/unmaintained/deprecated/abandoned/unavailable | no longer | cannot/can't
        | ignores/rejects/refuses/lacks/requires/assumes/assumed/expects/treats/caps/truncates
        | only supports/accepts/works/allows | has/have no | bottleneck | too slow/big/large/heavy
        | limited to | no way to | not always | not sufficient/enough
        | 0 changed/changes/introduced/removed/dropped/renamed | removed/changed/renamed in 0
        | retired/discontinued | end of life | eol | not maintained
    """,
    "doubt": """
        not sure | no idea | i guess/suspect/hope/think/believe | hopefully | maybe | perhaps
        | for some reason | somehow | unclear | don't know | todo/fixme/wip | for now | let's see
        | temporarily/temporary | probably
    """,
    "nothing": """
        ^ since 0/commit/version/then | ever since | since the beginning/last/start | since _ .
        | is/are/was/were due to be | or/and/unless/exists otherwise | otherwise . | ,/^ so far
        | otherwise return/returns/use/false/true/null/none/0/_/read/set/do/just/fall/try/skip
        | otherwise , return/returns/use/we/it's/nothing | otherwise we can/just | line breaks
        | race detector | ^ we could not | just because | don't/doesn't have to | such as most
        | do/does not have to | has/have no impact/effect | ^ so things/now/let's | when i tried
        | as it/they is/are/was/were for/in/with/. | , as it/they is/are/was/were for/in/now/.
        | if/do/doing/did/even/or so the/it's/no/users | remove/drop workaround/workarounds
        | remove/drop a/the/old workaround/workarounds | ^ never mind/happens/used/called
    """,
}

# Chinese phrases contain no spaces, so a space separates them.
_CHINESE = {
    "reason": "因为 由于 原因是 根因 根本原因 原因： 原因: 原因在于 是因 理由是 鉴于 考虑到",
    "avoidance": "以免 避免 防止 以防",
    "purpose": "为了 以便",
    "inference": "所以 因此 因而 从而",
    "consequence": "否则 不然 会导致 会造成 会引起",
    "cause": "导致 造成 引起 引发 致使 问题在于 问题出在",
    "symptom": """
        崩溃 死锁 卡死 卡住 挂起 泄漏 泄露 丢失 损坏 竞态 溢出 超时 死循环 失败 报错 出错 异常 乱码
        失效 空指针 重复 不一致 误判 白屏 闪退 耗尽 静默 被覆盖 阻塞 被绕过
    """,
    "contrast": "而不是 而非 而不用 而没有",
    "rejection": """
        考虑过 尝试过 试过 放弃了 备选方案 替代方案 权衡 最终选择 决定采用 没有选 没选 没有采用
        不采用 对比了
    """,
    "obligation": "必须 不要 不能 不得 不可以 禁止 切勿 务必 一定要 故意 刻意",
    "rule": "严禁 永远不要 绝不 今后",
    "workaround": "以绕过 来绕过 为绕过 为了绕过 绕开 规避 变通 临时方案 权宜",
    "replacement": "替换 改用 换成 换用 迁移到 切换到 弃用 取代 代替",
    "limitation": """
        不支持 不兼容 无法 只支持 仅支持 不保证 不再维护 非线程安全 不是线程安全 停止维护 已废弃
        太大 太慢
    """,
    "doubt": "不确定 也许 不知道 暂时 试试",
    "nothing": """
        不要因为 不会导致 不需要 必须字段 不能为空 是否则 可以绕过 不小心 如果不要 处理由 管理由
        变为了 改为了 成为了 作为了 异常值 异常信息
    """,
}

_TOKEN = re.compile(r"`[^`]*`|https?://\S+|[a-z0-9]\w*(?:['.]\w+)*|[,:;(#]|[.!?](?!\S)|\s-+\s|—")
_CLAUSE_ENDS = frozenset(":;(.!?—")
# In the phrase tree, the key under which a phrase's last word stores the phrase's kind.
_KIND = ""


@lru_cache(256)
def cues(text: str) -> frozenset[str]:
    """Return the kinds of phrase in a text, such as `reason` or `symptom`."""
    kinds = set() if text.isascii() else _chinese_cues(text)
    tokens, tree, resume = _tokens(text), _phrase_tree(), 0
    for start, token in enumerate(tokens):
        if token not in tree or start < resume:
            continue
        node, kind, end = tree, "", start
        while end < len(tokens) and tokens[end] in node:
            node, end = node[tokens[end]], end + 1
            if _KIND in node:
                kind = node[_KIND]
                # A phrase's last word may open another: "since we | we cannot".
                resume = end if kind == "nothing" else end - 1
        kinds.add(kind)
    return frozenset(kinds - {"", "nothing"})


def _tokens(text: str) -> list[str]:
    tokens = ["^"]
    for token in _TOKEN.findall(text.lower().replace("’", "'")):
        if token.isalpha():
            tokens.append(token)
        elif token[0] == "`" or "_" in token or "://" in token:
            tokens.append("_")
        elif re.fullmatch(r"v?\d.*|[0-9a-f]{7,}", token):
            tokens.append("0")
        elif token[0].isspace() or token in _CLAUSE_ENDS:
            tokens += (token, "^")
        else:
            tokens.append(token)
    return [*tokens, "."]


@cache
def _phrase_tree() -> dict[str, Any]:
    """Map each word of an English phrase to the words that can follow it."""
    tree: dict[str, Any] = {}
    for kind, row in _ENGLISH.items():
        for phrase in row.split("|"):
            nodes = [tree]
            for choice in phrase.split():
                nodes = [node.setdefault(word, {}) for node in nodes for word in choice.split("/")]
            for node in nodes:
                node.setdefault(_KIND, kind)
    return tree


def _chinese_cues(text: str) -> set[str]:
    for phrase in _CHINESE["nothing"].split():
        text = text.replace(phrase, " ")
    return {kind for kind, row in _CHINESE.items() if any(cue in text for cue in row.split())}
