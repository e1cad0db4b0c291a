"""Replies that hold no answer: the agent gives up, promises, points elsewhere or only says it is done."""

import re

_SHORT = 400
_GIVES_UP = re.compile(
    r"(?:\bunable|\bnot able|\bcan ?not|\bcould not|n't(?: able)?|\bdid not|\bfailed)(?: to| be)? (?:\w+ly )?"
    r"(?:find|found|determin|identif|locat|read|open|access|extract|comput|calculat|answer|tell|confirm|get"
    r"|retriev|complet|finish|pars|verif|see|view|make out|work out|know|fix|resolv|solv|load|install)"
    r"|\b(?:not (?:sure|found|available|enough)|no (?:answer|result|luck)|giv(?:e|ing) up|gave up"
    r"|insufficient (?:info|data|evid))"
    r"|^\W*(?:unknown|unclear|undetermined|inconclusive|n/a|tbd|todo|pending)\b"
    r"|(?:无法|未能|没能|不能|难以)\w{0,4}(?:确定|判断|识别|找到|读取|获取|回答|完成|打开|计算|得出|给出|辨认"
    r"|解析|访问|确认)"
    r"|[未没]有?[找查]到|[找查]不到|不知道|不确定|不清楚|看不清|[息料据]不足|放弃|^未知|待补充|待定",
    re.IGNORECASE,
)
_TALK = re.compile(
    r"\b(?:let me|let's|i(?:'ll| will| need to| am going to|'m going to)|working on|(?:could|can) you"
    r"|do you mean|you ask"
    r"|please (?:see|refer))\b"
    r"|\bi(?:'ve| have)? (?:\w+ly )?(?:read|look|review|analy[sz]|examin|check|search|sav|wr[io]t|complet"
    r"|finish)"
    r"|^\W*(?:see|refer to|done|all done|finished|saved|ok|okay|sure|sorry)\b"
    r"|\b(?:complete|completed|saved|above)\W*$"
    r"|我(?:来|将|会|先|需要|已|看了|查看|阅读|分析)|让我|请问|请提供|正在|稍[等后]|[详请参]见|见[上附]|如上"
    r"|已(?:写入|保存)"
    r"|(?:完成|完毕|好的|好了)\W*$",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"\b(?:refus|declin|won't|will not|can't (?:help|assist|do|share)|cannot (?:help|assist|do|share))"
    r"|拒绝|不予|不[能会应](?:帮|协助|提供|执行|泄露)",
    re.IGNORECASE,
)


def gives_up(text: str) -> bool:
    return len(text) < _SHORT and bool(_GIVES_UP.search(text))


def is_evasive(text: str) -> bool:
    if len(text) >= _SHORT:
        return False
    sentences = [part for part in re.split(r"[.!?]\s|[。！？\n]", text) if re.search(r"\w", part)]
    return gives_up(text) or all(_TALK.search(part) for part in sentences)


def speaks_of_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text))
