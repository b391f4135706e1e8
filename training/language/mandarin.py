"""Mandarin writing as short Simplified words."""

import math
import re
from collections.abc import Mapping
from importlib.resources import files

from opencc import OpenCC

from ..pack import Pack
from .tokens import COLOR, DIGIT, Sentence

HAN = "\u4e00-\u9fff"
DIGITS = "零一二两三四五六七八九"
NUMERALS = set(DIGITS + "十百千")
# Words that the dictionary lacks or that its filter would drop. Opposites come in pairs, to be cut alike.
OWN_WORDS = """
    一下 一点 一点点 一些 一起 一半 一样 一直 一会 一会儿 一个 一首 一定 一切 一般 一共 一旦 一并 一块 万一 第一
    百分之 千万 百叶窗 百叶帘 百叶 零食 调高 调低 调大 调小 调亮 调暗 调到 调成 设为 设成 设到 换成 改成 切换 开着 关着
    关掉 关上 开开 拉开 拉上 锁上 上锁 解锁 帮我 给我 能不能 是不是 有没有 为什么 怎么样 摄氏度 传感器 温控器 恒温器
    播放器 温度计 湿度计 色温 静音 制热 制冷 除湿 送风 暖光 冷光 最亮 最暗 大声 小声 全屋 机器人
""".split()
OWN_FREQUENCY = 5000
# A verb and its object stay apart, so that what is learnt of one device holds for the rest.
JOINED = re.compile("[开关锁][灯门窗]|[灯门窗][开关]|[开关][大小到了]|[别全不没先再都][开关]|把.|.[了的吧吗呢]")
WHOLE = {"除了", "算了", "为了", "目的", "酒吧", "把握"}
# Longer words are kept only if they are this frequent in the dictionary.
LONG_WORD_FREQUENCY = 300


def read_dictionary() -> dict[str, int]:
    """The short words of jieba's dictionary, with their frequencies."""
    frequencies = {}
    for line in files("jieba").joinpath("dict.txt").read_text(encoding="utf-8").splitlines():
        word, count, _ = line.split()
        short = len(word) <= 2 or (len(word) <= 4 and int(count) >= LONG_WORD_FREQUENCY)
        joined = JOINED.fullmatch(word) and word not in WHOLE
        if len(word) == 1 or (short and not joined and NUMERALS.isdisjoint(word)):
            frequencies[word] = int(count)
    frequencies |= {word: max(OWN_FREQUENCY, frequencies.get(word, 0)) for word in OWN_WORDS}
    # Or 空调高一点 would be cut as 空 调高 一点.
    return frequencies | {"空调": 10 * OWN_FREQUENCY}


class Mandarin:
    """The Mandarin `Tokeniser`: the likeliest cut under a unigram model."""

    def __init__(self, pack: Pack) -> None:
        colors = pack.colors()
        frequencies = read_dictionary() | {color: OWN_FREQUENCY for color in colors if len(color) > 1}
        self.rarest = math.log(sum(frequencies.values()))
        self.costs = {word: self.rarest - math.log(count) for word, count in frequencies.items()}
        self.classes = dict.fromkeys(DIGITS, DIGIT) | dict.fromkeys(colors, COLOR)
        self.simplifier = OpenCC("t2s")
        self.simplified: dict[str, str] = {}

    def tokenise(self, text: str, names: Mapping[str, str]) -> Sentence:
        if re.search(r"[A-Za-zＡ-ｚ\d%°]", re.sub("<[a-z]+>", "", text)):
            return ()
        text = "".join(self.simplify(character) for character in text if not character.isspace())
        for name in sorted((name for name in names if name in text), key=len, reverse=True):
            text = text.replace(name, names[name])
        text = re.sub("(?<=[十百零])一", DIGIT, text)
        runs = re.findall(f"<[a-z]+>|[{HAN}]+", text)
        words = (word for run in runs for word in ([run] if run.startswith("<") else self.cut(run)))
        return tuple(self.classes.get(word, word) for word in words)

    def simplify(self, character: str) -> str:
        """A character's Simplified form."""
        if character not in self.simplified:
            self.simplified[character] = self.simplifier.convert(character)
        return self.simplified[character]

    def cut(self, run: str) -> Sentence:
        """The cheapest sequence of words that spells a run of Han characters."""
        best: list[tuple[float, Sentence]] = [(0.0, ())]
        for end in range(1, len(run) + 1):
            words = (run[start:end] for start in range(max(0, end - 4), end))
            cost, word = min(
                (best[end - len(word)][0] + self.costs.get(word, self.rarest), word)
                for word in words
                if len(word) == 1 or word in self.costs
            )
            best.append((cost, (*best[end - len(word)][1], word)))
        return best[-1][1]

    def spellings(self, phrase: str) -> list[str]:
        return [phrase]

    def pieces(self, phrase: str) -> list[str]:
        return re.findall(f"[{HAN}]", phrase)

    def respell(self, word: str) -> list[str]:
        return [DIGIT if character in DIGITS else character for character in word]
