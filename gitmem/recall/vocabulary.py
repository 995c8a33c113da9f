"""What is known of words before any store is read: which say little, and which mean the same.

A store of five entries cannot show by its own counts that "fix" is common and "mutex" is rare.
"""

from functools import cache

from gitmem import words

# They steer a conversation, and name no subject.
_CHATTER = """
actually ahead alright awesome bit bye cheers continue cool exactly explain fine get gets getting
give go goes going gone good got great guess happen happens hello hey hi hmm idea kind know let
lets like look looks lot mean nice nope oh ok okay perfect please pls pretty proceed question
remember remind say says see seem seems sorry sort sounds stuff supposed sure tell thank thanks
thing things think thx understand want way well wonder wow yeah yep yes
你好 您好 谢谢 感谢 辛苦 好的 继续 帮我 帮忙 麻烦 看看 知道 告诉 解释 觉得 东西 没问 明白 需要
"""
_COMMON = """
able accept access action add allow answer app application apply approach area ask available avoid
back bad base become begin behave behavior behaviour best better big bigger block body break bring
broke broken bug build call care case cause change check choose class clean clear close code come
comes command comment commit common complete consider contain copy correct count create current
customer data date day deal decide default define delete dependency describe detail diff difference
different direct doc document documentation drop early easy edit effect empty end entire error
example exist expect extra fail failure false fast faster feature feel file final find finish first
fix follow forget format found free full function general generate given group half handle hard
help high hold hour implement import important improve include information input inside install
issue item keep large last late later latest leave left less level line list little load local log
long longer lose low made main make many match matter merge message method mind minute miss model
module moment month morning move multiple name near need new next night normal note notice number
object old one open option order original output page paragraph part particular pass past people
pick place plan play point possible prefer present previous print probably problem process program
project proper provide push put quick ran read readme ready real reason recent refactor remove
rename repeat replace report request require rerun rest result return revert review right rule run
save screen script second section send server service set setting several short shorter show side
simple simpler single size slow small soon specific stand start state stay step stop story succeed
success suggest summarize summary support switch system take taken task team test text three time
today together tomorrow took tool top total true try turn two type typo undo unused update use used
useful user usual value variable version view wait warning week whole word work world worth write
written wrong wrote year yesterday
问题 代码 文件 测试 运行 修改 修复 错误 使用 方法 功能 添加 删除 检查 更新 实现 项目 今天 现在
一直 进行 出现 显示 内容 结果 开始 完成 直接 处理 数据 用户 生成 设置 支持 失败
"""
# Each line is one idea, as programmers variously put it.
_SYNONYMS = """
add introduce
allow permit accept
argument arg parameter param
authentication auth authorization login
backward reverse
begin start prefix
big large bigger larger huge
binary executable
bug defect regression
build compile
character char
choose chose chosen pick select
config configuration setting
connection conn
create creation
database db
delete remove drop rid removal discard
dependency dep
directory dir folder
disable skip
documentation doc
enable activate
environment env
error exception
fail failure break broke broken crash
fast faster quick quicker speed performance perf
forbid reject refuse disallow deny
hang freeze stuck block deadlock
initialize init
launch start startup spawn
library lib
limit cap max maximum
message msg
minimum min
mock stub fake
need require
old older previous legacy ancient
overwrite clobber
package pkg
parallel concurrent simultaneous
repository repo
run ran execute
save store persist
send sent
slow slower latency
specification spec
string str
temporary temp tmp
upgrade bump update
variable var
verify verification validate
write wrote written
"""


@cache
def chatter() -> frozenset[str]:
    return frozenset(_stems(_CHATTER))


@cache
def common() -> frozenset[str]:
    return frozenset(_stems(_COMMON))


@cache
def synonyms() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for line in _SYNONYMS.splitlines():
        group = _stems(line)
        for term in group:
            found.setdefault(term, []).extend(other for other in group if other != term)
    return found


def _stems(text: str) -> list[str]:
    return words.stems(text.split())
