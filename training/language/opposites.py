"""Turns a sentence into its opposite, so that the corpora's habits cannot decide between "on" and "off"."""

from .tokens import PLACE, THING, Sentence

PAIRS = """
    on/off up/down open/close opened/closed opens/closes opening/closing lock/unlock locked/unlocked mute/unmute
    increase/decrease raise/lower brighter/dimmer brighten/dim louder/quieter warmer/cooler hotter/colder
    activate/deactivate enable/disable maximum/minimum high/low
    开/关 打开/关掉 开启/关闭 开着/关着 开机/关机 高/低 大/小 亮/暗 调高/调低 调大/调小 调亮/调暗 提高/降低 增加/减少
    增大/减小 最大/最小 最高/最低 最亮/最暗 大声/小声 锁上/解锁 拉开/拉上
"""
OPPOSITES = {a: b for pair in PAIRS.split() for a, b in (pair.split("/"), pair.split("/")[::-1])}
BEFORE_NOUN = {"the", "my", "a", "all", "our", "this", "that", "door", "smart", PLACE, THING}
OBJECT_STARTS = {"the", "my", "a", "all", "our", "this", "that", "up", "door", "doors", "front", "back", PLACE, THING}
BEFORE_PARTICLE = {"turn", "switch", "put", "power", "flip", "shut", "cut", "turning", "back", "get"}


def opposite_word(before: str, word: str, after: str) -> str:
    """The opposite, but for nouns ("the lock") and prepositions ("the volume on the radio")."""
    has_object = after in OBJECT_STARTS
    if word == "on" and has_object and before and before not in BEFORE_PARTICLE:
        return word
    if word == "lock" and before in BEFORE_NOUN:
        return word
    if word == "open" and before and not has_object:
        return "closed"
    if word == "closed":
        return "open"
    return OPPOSITES.get(word, word)


def opposite(sentence: Sentence) -> Sentence:
    """The sentence with each word that has an opposite exchanged for it."""
    return tuple(map(opposite_word, ("", *sentence), sentence, (*sentence[1:], "")))
