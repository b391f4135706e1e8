"""The four labels of each step, from a sentence's markup and the lexicon's features.

The markup does not show which words say the action. Those are the lexicon's words that agree with the clause's labels.
"""

from dataclasses import dataclass

from .markup import ACTS, ANY, OPERATIONS, TOPICS, Clause, Sentence

TAGS = "none place thing action number time".split()
TAG_OF_BRACKET = {"{": "thing", "[": "place", "(": "action", "<": "time"}
# A label that the loss leaves out.
MASKED = -1
UNITS = {"#Percent", "#Degrees", "#Steps", "#Kelvin", "#Tenths", "#Celsius", "#Fahrenheit"}
MARKERS = {"#To", "#By", "#At", "#PercentBefore", "level", "speed", "volume"}
STATES = {"on", "off", "open", "close", "lock", "unlock", "mute", "play", "pause"}
# A blind that goes "down" closes.
LIKE = {"close": "down", "open": "up", "down": "close", "up": "open", "again": "up"}
COOLERS = ("ac", "a/c", "air con", "aircon", "air conditioner", "air conditioning")


@dataclass
class Step:
    """A step's features, and the bracket that it stands in."""

    features: list[str]
    bracket: str

    def has(self, *features: str) -> bool:
        """Whether it has any of them."""
        return any(feature in self.features for feature in features)

    def deeds(self) -> set[str]:
        """What the lexicon says that it can do."""
        return {feature.removeprefix("#deed:") for feature in self.features if feature.startswith("#deed:")}


def lay_out(sentence: Sentence, space: str) -> tuple[str, list[tuple[int, str]]]:
    """The text, and for each of its bytes the index of its clause and its bracket."""
    text, owners = "", []
    for at, clause in enumerate(sentence):
        for part, bracket in [(space, ""), *((piece.misheard or piece.text, piece.bracket) for piece in clause.pieces)]:
            text += part
            owners += [(at, bracket)] * len(part.encode())
    return text, owners


def tag(steps: list[Step], at: int, act: str, operation: str, said: set[str]) -> str:
    """The tag of a step of a command or question. `said` holds the deeds of the clause's words."""
    step, deeds = steps[at], steps[at].deeds()
    before, after = (steps[index] if 0 <= index < len(steps) else Step([], "") for index in (at - 1, at + 1))
    if step.bracket:
        return TAG_OF_BRACKET[step.bracket]
    if step.has("#number"):
        is_one = step.has("one", "一") or step.has("#thing")
        return "number" if not is_one or after.has(*UNITS) or before.has(*MARKERS) else "none"
    if step.has("#repaired"):
        return "none"
    if step.has("#origin:Home") and step.has("#thing", "#place"):
        return "thing" if step.has("#thing") else "place"
    if step.has("#In") and not step.has("#pause") and (after.has("#Article", "#number") or after.bracket):
        earlier = any("on" in other.deeds() and not other.bracket for other in steps[:at])
        is_only = not earlier and not any(other.has("on") and not other.bracket for other in steps[at + 1 :])
        follows_verb = before.has("#Verb") or is_only
        return "action" if act == "do" and operation in ("on", ANY) and follows_verb else "none"
    is_attribute = "none" in deeds and any(feature.startswith("#attribute:") for feature in step.features)
    if act == "ask":
        agrees = is_attribute or bool(deeds & STATES)
    elif operation in (ANY, "none"):
        agrees = bool(deeds)
    elif operation == "set":
        agrees = (
            is_attribute
            or bool(deeds & {"set", "up", "down", "open", "close"})
            or step.has("on")
            and step.has("#pause")
        )
    else:
        agrees = operation in deeds or operation not in said and LIKE.get(operation) in deeds
        agrees |= is_attribute and operation in ("up", "down", "again")
        agrees |= step.has("#level") and operation in ("up", "down", "on", "open", "close")
    return "action" if agrees else "none"


def clause_targets(clause: Clause, steps: list[Step]) -> list[list[int]]:
    """The act, tag, deed and topic of each step of a clause."""
    act, operation = clause.act, clause.operation
    said = {deed for step in steps if not step.bracket for deed in step.deeds()}
    things = [piece.text.strip().lower() for piece in clause.pieces if piece.bracket == "{"]
    # "Turn up the AC" lowers the temperature, but that is for the judge to know.
    opposite = {"up": "down", "down": "up"}.get(operation)
    if act == "do" and opposite in said and operation not in said and any(name.endswith(COOLERS) for name in things):
        operation = opposite
    deed = OPERATIONS.index(operation) if act in ("do", "complain") and operation != ANY else MASKED
    names_attribute = any(feature.startswith("#attribute:") for step in steps for feature in step.features)
    is_named = clause.topic == "none" and (bool(things) or names_attribute)
    topic = TOPICS.index(clause.topic) if act in ("do", "ask", "complain") and not is_named else MASKED

    def tag_index(at: int) -> int:
        step = steps[at]
        if act in ("do", "ask"):
            return TAGS.index(tag(steps, at, act, operation, said))
        if step.bracket in ("{", "["):
            return TAGS.index(TAG_OF_BRACKET[step.bracket])
        is_unclear = step.bracket or step.deeds() or step.has("#number", "#origin:Home")
        is_unclear = is_unclear and not step.has("#repaired")
        return MASKED if act == "other" or is_unclear else 0

    return [[ACTS.index(act), tag_index(at), deed, topic] for at in range(len(steps))]


def targets(sentence: Sentence, space: str, steps: list[tuple[int, int, list[str]]]) -> list[list[int]]:
    """The labels of `steps`, which are as `sayso train features` writes them."""
    owners = lay_out(sentence, space)[1]
    by_clause: list[list[Step]] = [[] for _ in sentence]
    for start, end, features in steps:
        by_clause[owners[start][0]].append(Step(features, owners[start][1] or owners[end - 1][1]))
    return [row for clause, own in zip(sentence, by_clause, strict=True) for row in clause_targets(clause, own)]
