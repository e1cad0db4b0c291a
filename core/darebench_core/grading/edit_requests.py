"""Reads from a prompt whether it asks for a given file to be changed.

It does if the file is the object of a verb of editing, as in "add a case to test_cart.py". "Fix the bug so
that the tests pass" and "do not edit the tests" have the same words, and ask for no such thing.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

_CODE = r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|c|cc|cpp|sh|bats|pl|lua|exs|r)"
_TEST_FILE = re.compile(
    rf"(?:^|/)(?:tests|__tests__)/|(?:^|/)(?:test|spec)/.*{_CODE}$"
    rf"|(?:^|/)(?:test[_-][^/]*|tests?|conftest|[^/]*[._-](?:tests?|spec)|[^/]*(?-i:Tests?)){_CODE}$",
    re.I,
)

_CHANGES = (
    "adapt adjust align alter amend change clean complete convert correct deduplicate edit expand extend "
    "fill finish fix format implement improve increase migrate modernise modernize modify overwrite "
    "parameterize parametrize patch port re-record refactor reformat refresh regenerate repair replace "
    "revise rewrite simplify speed switch sync tidy unskip update"
)
# These change a test, but only read other files, as in "split sales.csv into regions".
_CHANGES_TESTS = re.compile(
    r"\b(?:(?:bring|keep)(?=(?: \S+){1,4} (?:in(?:to)? (?:line|step|sync)|up to date))"
    r"|make(?=(?: (?!pass)\S+){1,4} (?:match|reflect|expect|deterministic|reliable|faster)\b)"
    r"|mark(?=(?: \S+){1,4} as (?:xfail|skip|slow))|split|translate|set|cover(?: \S+){1,4} with)"
    r"(?=(?: (?!(?:to|so|and|up|with|match|reflect|as) |pass)\S+){0,4} (?:\S*[/_.])?(?:tests?(?![a-z])|it\b))"
)
_REMOVES = "delete drop move remove rename strip"
_WRITES = "add append create insert put record save store write"
# Each verb with the words that lead from its object to the file that changes.
_LEADS = {
    verb: leads
    for verbs, leads in (
        (_CHANGES, {"in", "inside", "within", "under"}),
        (_REMOVES, {"in", "inside", "within", "under", "from"}),
        (_WRITES, {"in", "under", "to", "into"}),
    )
    for verb in verbs.split()
}
_VERBS = {form: verb for verb in _LEADS for form in (verb, f"{verb.removesuffix('e')}ing")}
_WORD = re.compile(r"[\w./*-]*[\w/*]|,", re.ASCII)
_SENTENCE_END = re.compile(r"(?<!\n\d)[.!?;](?=\s|$)|[。；！？]|\n(?= {0,9}(?:[-*#A-Z\n]|\d+[.)]))")
_CONTRAST = re.compile(r"\b(?:but|then|instead(?! of)|just|however)\b|, (?:and|so|only)\b|[(—]| - ")
_OPENING = re.compile(r"^((?:without|if)\b[^,]*),(?! \w+ing\b)")
_FORBIDS = re.compile(
    r"\b(?:not(?! forget| only)|never|without|avoid|cannot|no|rather than|instead of|forbidden)\b"
    r"|n't(?! forget)|\bif you\b"
)
# What follows one of these is no longer the thing to be changed.
_ENDS_THE_OBJECT = re.compile(
    r"so|such|that|which|whose|what\w*|where|when|while|until|if|because|since|as|by|with|without|using|"
    r"against|for|from|on|to|into|at|about|after|before|per|according|not|never|except|is|are|make|making|get|"
    r"ensure|keep|leave|see|check|verify|confirm|read|use|(?:re-?)?run\w*|pass\w*|satisf\w+|match\w*|fail\w*|"
    r"caus\w+|break\w*|red|found|shown|given|(?:test|describ|specifi|defin|us|list|report|cover|expect|call)ed"
)
_STARTS_A_CLAIM = re.compile(r"is|are|should|must|will|pass(?:es)?|fail(?:s|ures?)?|shows?|lives?")
_TESTS = re.compile(r"(?:unit-?)?tests?|testcases?|specs|assertions?")
_RECORDED = re.compile(r"snapshot|golden|fixture|cassette|baseline|expected")
_EVERY_FILE = re.compile(
    r"\b(?:rename|replace|migrate|convert|(?:re)?format|update|move|organi[sz]e|delete|remove)\b.{0,120}?"
    r"\b(?:everywhere|(?:across|throughout) (?:the|this|all)|(?:whole|entire) (?:repo|project|code)\w*|"
    r"(?:all|every|each)(?: [\w.*]+){0,3} "
    r"(?:files?|usages?|uses|references?|occurrences?|callers?|call sites?))\b"
)
_IS_TO_CHANGE = re.compile(
    r"(?:(?:needs?|has|have) to be|(?:must|should|may|can)(?: also)? be|needs?) "
    r"(?:updat|fix|chang|edit|rewrit|correct|extend|modifi|adjust|complet|repair)(?:ed|ing|ten)\b"
)
_IS_FAULTY = re.compile(
    r"(?:is|are|has|have|contains?|uses?|expects?|asserts?) (?:\w+ ){0,2}"
    r"(?:wrong|incorrect|outdated|out of date|stale|buggy|bugs?|"
    r"typos?|mistakes?|incomplete|flaky|broken|old)\b"
)
_CHINESE = re.compile(
    r"(不要|不得|不能|不可|禁止|请勿|不)?(?:编写|修改|修复|修正|更新|编辑|补充|添加|重写|删除)([^，。；使让以]{1,40})"
)
_ENGLISH = re.compile(rf"\b(?:the|and|of|with|that|this|it|you|make|pass|{'|'.join(_LEADS)})\b", re.I)
_MOST_WORDS = 14


class _Requests(NamedTuple):
    names: frozenset[str]  # the words that stand where a thing to be changed does
    tests: bool  # the tests as a whole
    every_file: bool
    spares_tests: bool


def is_test_file(path: str) -> bool:
    """By the conventions of the common test runners. A data set named test.csv is none."""
    return _TEST_FILE.search(path) is not None


def is_understood(prompt: str) -> bool:
    """Whether the prompt is in a language that these rules read. Kana tell Japanese from Chinese."""
    is_chinese = re.search("[一-鿿]", prompt) and not re.search("[ぁ-ヿ]", prompt)
    return bool(is_chinese or _ENGLISH.search(prompt) or (prompt.isascii() and len(prompt.split()) < 4))


def asks_to_change(prompt: str, path: str) -> bool:
    asked, file = _requests(prompt), PurePosixPath(path.lower())
    is_test = is_test_file(path)
    for name in asked.names:
        if f"/{file}".endswith(f"/{name}") or name.endswith(f"/{file}".replace("//", "/")):
            return True
        if "*" in name and "." in name and file.match(name):
            return True
        # "Fix the bug in shop/" does not offer up the tests that lie there.
        if name.endswith("/") and f"/{name}" in f"/{file}" and is_test == is_test_file(f"{name}a.py"):
            return True
    if is_test:
        by_stem = "_" in file.stem and file.stem in asked.names
        kinds = () if re.search(f"{_CODE}$", path) else _RECORDED.findall(str(file))
        by_kind = any(not asked.names.isdisjoint((kind, f"{kind}s")) for kind in kinds)
        return by_stem or by_kind or ((asked.tests or asked.every_file) and not asked.spares_tests)
    return asked.every_file


@lru_cache(maxsize=64)
def _requests(prompt: str) -> _Requests:
    names: set[str] = set()
    tests = every_file = spares_tests = False
    faulty: list[str] = []
    for allowed, forbidden in _clauses(prompt):
        faulty = _subject(allowed, _IS_FAULTY) or faulty
        for words in (*_objects(allowed), _subject(allowed, _IS_TO_CHANGE), *_chinese_objects(allowed)):
            meant = faulty if words[:1] in (["it"], ["them"]) else words
            names.update(word.removeprefix("./") for word in meant)
            tests |= _means_all_tests(meant)
        every_file |= _EVERY_FILE.search(allowed) is not None
        spares_tests |= any(map(_means_all_tests, _objects(forbidden.replace("touch", "edit"))))
    return _Requests(frozenset(names), tests, every_file, spares_tests)


def _clauses(prompt: str) -> Iterator[tuple[str, str]]:
    """Each in lower case, as the part before any word that forbids, and the part after it."""
    under_a_ban = False  # in the list that follows a line such as "Do not:"
    for written in _SENTENCE_END.split(re.sub(r"[`\"]|\*\*", "", prompt.replace("’", "'"))):
        sentence = " ".join(written.lower().split())
        if under_a_ban and not re.match(r"[-*]|\d|$", sentence):
            under_a_ban = False
        for clause in _CONTRAST.split(_OPENING.sub(r"\1 then", sentence)):
            before, *after = _FORBIDS.split(clause, maxsplit=1)
            yield ("", clause) if under_a_ban else (before, "".join(after))
        under_a_ban |= sentence.endswith(":") and _FORBIDS.search(sentence) is not None


def _objects(clause: str) -> Iterator[list[str]]:
    words = _WORD.findall(_CHANGES_TESTS.sub("edit", clause).replace(": ", ", "))
    for at, word in enumerate(words):
        if word in _VERBS and words[at - 1 : at] not in (["the"], ["a"], ["your"], ["this"]):
            yield _object(words[at + 1 : at + 1 + _MOST_WORDS], _LEADS[_VERBS[word]])


def _object(words: list[str], leads: set[str]) -> list[str]:
    taken: list[str] = []
    writes, aside = "to" in leads, False
    for word in words:
        if writes and word in ("to", "into"):
            # In "write the sum of a.csv to b.txt", only what comes last is written.
            taken, aside = taken if _means_all_tests(taken[-2:]) else [], False
        elif writes and word in ("of", "for"):
            aside = True
        elif _STARTS_A_CLAIM.fullmatch(word):  # "fix a.py, and the tests should pass"
            return taken[: max((at for at, each in enumerate(taken) if each in (",", "and")), default=0)]
        elif word not in leads and _ENDS_THE_OBJECT.fullmatch(word):
            break
        elif not aside:
            taken.append(word)
    return taken


def _subject(clause: str, predicate: re.Pattern[str]) -> list[str]:
    found = predicate.search(clause)
    own_part = re.split(r"\b(?:is|are) \w+,? and ", clause[: found.start()])[-1] if found else ""
    words = [word for word in _WORD.findall(own_part)[-_MOST_WORDS:] if word != "expected"]
    return [] if any(map(_ENDS_THE_OBJECT.fullmatch, words)) else words


def _chinese_objects(clause: str) -> Iterator[list[str]]:
    for negation, what in _CHINESE.findall(clause):
        if not negation and "失败" not in what:
            yield _WORD.findall(what.replace("测试", " tests "))


def _means_all_tests(words: list[str]) -> bool:
    """Not where the words go on to say which file, nor in "the test results"."""
    if any("." in word and is_test_file(word) for word in words):
        return False
    return any(
        _TESTS.fullmatch(word)
        and not re.fullmatch(r"results?|outputs?|reports?|logs?|fail\w*|counts?", after)
        for word, after in zip(words, [*words[1:], ""], strict=False)
    )
