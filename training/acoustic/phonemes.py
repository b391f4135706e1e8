"""Text to the phoneme symbols that Kokoro reads.

They come from the same pronunciations as the labels in `units`, so that a synthetic clip says what its label says.
"""

import logging

import jieba

from . import units


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# Kokoro writes English diphthongs as capitals.
PHONES = _table(
    "AA:ɑ AE:æ AH:ʌ AO:ɔ AW:W AY:I EH:ɛ ER:ɜɹ EY:A IH:ɪ IY:i OW:O OY:Y UH:ʊ UW:u "
    "B:b CH:ʧ D:d DH:ð F:f G:ɡ HH:h JH:ʤ K:k L:l M:m N:n NG:ŋ P:p R:ɹ S:s SH:ʃ T:t TH:θ V:v W:w Y:j Z:z ZH:ʒ"
)
REDUCED_VOWELS = {"AH0": "ə", "ER0": "əɹ"}
STRESS_MARKS = {"1": "ˈ", "2": "ˌ"}
# CMUdict stresses these, as they are said alone. In a sentence they are weak.
WEAK_WORDS = set("an are at can could for i is it me my of some to with would you".split())

INITIALS = _table("b:p p:pʰ m:m f:f d:t t:tʰ n:n l:l g:k k:kʰ h:x j:ʨ q:ʨʰ x:ɕ zh:ꭧ ch:ꭧʰ sh:ʂ r:ɻ z:ʦ c:ʦʰ s:s")
# The tone goes in place of "_": after the vowel, and before a closing nasal.
FINALS = _table(
    "a:a_ ai:ai_ an:a_n ang:a_ŋ ao:au_ e:ɤ_ ei:ei_ en:ə_n eng:ə_ŋ er:ɚ_ o:ɔ_ ong:ʊ_ŋ ou:ou_ ii:ɨ_ iii:ɨ_ "
    "i:i_ ia:ja_ ian:jɛ_n iang:ja_ŋ iao:jau_ ie:je_ in:i_n ing:i_ŋ iong:jʊ_ŋ iou:jou_ "
    "u:u_ ua:wa_ uai:wai_ uan:wa_n uang:wa_ŋ uei:wei_ uen:wə_n ueng:wə_ŋ uo:wo_ v:y_ van:ɥɛ_n ve:ɥe_ vn:y_n"
)
TONES = {"1": "→", "2": "↗", "3": "↓", "4": "↘", "5": ""}
LABIALS = ("b", "p", "m", "f")


def from_text(text: str, language: str) -> str:
    """The symbols of a sentence for which `units.from_text` gives units, without its closing punctuation."""
    if language == "en":
        return " ".join(_english_word(word, phones) for word, phones in units.english_words(text))
    return ", ".join(_mandarin_clause(clause) for clause in units.HAN_RUN.findall(text))


def _english_word(word: str, phones: list[str]) -> str:
    symbols = ""
    for phone in phones:
        if word not in WEAK_WORDS:
            symbols += STRESS_MARKS.get(phone[-1], "")
        symbols += REDUCED_VOWELS.get(phone, PHONES[phone.rstrip("012")])
    return symbols


def _mandarin_clause(clause: str) -> str:
    """Kokoro was trained with spaces between words, as jieba finds them, and on tones before sandhi."""
    jieba.setLogLevel(logging.WARNING)
    syllables = [_mandarin_syllable(syllable) for syllable in units.mandarin_syllables(clause, sandhi=False)]
    return " ".join("".join(syllables[start:end]) for _, start, end in jieba.tokenize(clause))


def _mandarin_syllable(syllable: units.Syllable) -> str:
    final = syllable.final
    if final == "o" and syllable.initial in LABIALS:  # "bo" is said as "buo"
        final = "uo"
    return INITIALS.get(syllable.initial, "") + FINALS[final].replace("_", TONES[syllable.tone])
