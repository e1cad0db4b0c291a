"""The answer names exactly the right options: by their letters, or one of them by its text."""

import re


def check(answer: str, expected: str, options: dict[str, str]) -> dict[str, bool]:
    return {"choice": _chosen(answer, options) == set(expected)}


def _chosen(answer: str, options: dict[str, str]) -> set[str]:
    if answer.upper() in options:
        return {answer.upper()}
    # The whole text comes before any letters in it: C++ is not option C.
    for letter, text in options.items():
        if text and re.fullmatch(rf"(\(?{letter}[.):]\s+)?{re.escape(text)}", answer, re.IGNORECASE):
            return {letter}
    words = _words(answer)
    if words and all(word in ("AND", *options) for word in words):
        return set(words) - {"AND"}
    by_text = {
        letter
        for letter, text in options.items()
        if words and words in (_words(text), [letter, *_words(text)])
    }
    run_together = re.fullmatch(r"([A-Z]+)\.?", answer)
    if run_together and not by_text and len(set(run_together[1])) == len(run_together[1]):
        return set(run_together[1])
    return by_text


def _words(text: str) -> list[str]:
    return re.findall(r"-?\w+(?:\.\d+)?", text.upper())
