"""Draws sentences from a file of templates.

A rule is `name = choices`, and each indented line under it adds more. In the choices:

    a | 3: b     a, or three times as often b
    (a | b)      the same, within a sentence
    [a | b]      the same half of the time, else nothing; `[20% a]` gives another chance
    $name        a rule
    @roles.yes   a phrase from the list of that name
"""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from random import Random

LEXEME = re.compile(r"[()\[\]|]|[\d.]+[:%]|\$[a-z_]+|@[a-z_]+\.[^\s()\[\]|]+|[^\s()\[\]|$@]+")


@dataclass
class Choice:
    """Alternative sequences of text, rule names and further choices."""

    options: list[list["str | Choice"]]
    cumulative_weights: list[float]


def parse(lexemes: deque[str], closer: str) -> Choice:
    """Takes alternatives from the front of `lexemes`, up to and including `closer`."""
    options: list[list[str | Choice]] = [[]]
    weights = [1.0]
    while (lexeme := lexemes.popleft()) != closer:
        if lexeme == "|":
            options.append([])
            weights.append(1.0)
        elif lexeme.endswith(":"):
            weights[-1] = float(lexeme[:-1])
        elif lexeme == "(":
            options[-1].append(parse(lexemes, ")"))
        elif lexeme == "[":
            chance = float(lexemes.popleft()[:-1]) / 100 if lexemes[0].endswith("%") else 0.5
            options[-1].append(Choice([[parse(lexemes, "]")], []], [chance, 1.0]))
        elif lexeme in (")", "]", "\n"):
            raise ValueError("a template has unbalanced brackets")
        else:
            options[-1].append(lexeme)
    return Choice(options, list(accumulate(weights)))


class Templates:
    """The rules of one language, of which `sentence` is the root."""

    def __init__(self, path: Path, lists: Mapping[str, Mapping[str, float]]) -> None:
        """Each of `lists` has its phrases with their weights."""
        self.rules = {
            f"@{name}": Choice([[phrase] for phrase in phrases], list(accumulate(phrases.values())))
            for name, phrases in lists.items()
        }
        text = re.sub(r"(?m)^#.*", "", path.read_text(encoding="utf-8"))
        for rule in filter(None, re.sub(r"\n +", " | ", text).splitlines()):
            name, _, body = rule.partition(" =")
            self.rules[f"${name}"] = parse(deque([*LEXEME.findall(body.lstrip(" |")), "\n"]), "\n")

    def draw(self, random: Random) -> str:
        """One sentence."""
        words = []
        pending: list[str | Choice] = ["$sentence"]
        while pending:
            part = pending.pop()
            if isinstance(part, Choice):
                pending += reversed(random.choices(part.options, cum_weights=part.cumulative_weights)[0])
            elif part.startswith(("$", "@")):
                pending.append(self.rules[part])
            else:
                words.append(part)
        return " ".join(words)
