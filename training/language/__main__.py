"""Trains both language models: `python -m training.language TEXT_FOLDER`.

Needs numpy, safetensors, num2words, jieba and opencc-python-reimplemented.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from random import Random

from ..pack import Pack
from ..templates import Templates
from .automaton import Automaton, write
from .corpus import read_corpus
from .development import read_development
from .english import English
from .mandarin import Mandarin
from .pruning import prune
from .smoothing import Source, estimate
from .tokens import UNKNOWN, Tokeniser
from .vocabulary import Vocabulary
from .written import read_written

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1]
TOKENISERS: dict[str, Callable[[Pack], Tokeniser]] = {"en": English, "zh": Mandarin}
DRAWS = 100_000
ARCS = 80_000
TEMPLATE_SHARE, HOME_SHARE, OTHER_SHARE, PHRASE_SHARE = 0.42, 0.25, 0.10, 0.02
REQUEST_SHARE, REMARK_SHARE = 0.18, 0.05


def weighted_lists(pack: Pack, tokeniser: Tokeniser) -> dict[str, dict[str, float]]:
    """The pack's lists for the templates. An early phrase is drawn most often."""
    lists = {}
    for name, phrases in pack.lists.items():
        spelt = [tokeniser.spellings(phrase)[0] for phrase in phrases]
        usable = [phrase for phrase in spelt if tokeniser.tokenise(phrase, {})]
        lists[name] = {phrase: 1 / (rank + 2) for rank, phrase in enumerate(usable)}
    return lists


def train(code: str, text: Path, path: Path, seed: int) -> None:
    """Writes one language's model, checks the file and prints its figures."""
    random = Random(seed)
    pack = Pack(ROOT / "keywords" / f"{code}.toml")
    tokeniser = TOKENISERS[code](pack)
    corpus = read_corpus(text, code, pack, tokeniser, random)
    templates = Templates(PACKAGE / f"templates-{code}.txt", weighted_lists(pack, tokeniser))
    drawn = [tokeniser.tokenise(templates.draw(random), {}) for _ in range(DRAWS)]
    requests, remarks = read_written(code, pack, tokeniser, random)
    spoken = [spelling for phrase in pack.spoken() for spelling in tokeniser.spellings(phrase)]
    phrases = [tokeniser.tokenise(phrase, {}) for phrase in spoken]

    listed = spoken + pack.starting("common.places", "common.things")
    required = {word for phrase in listed for word in tokeniser.pieces(phrase)}.union(*drawn, *phrases)
    vocabulary = Vocabulary(required, (corpus.home + requests + remarks) * 3 + corpus.other, tokeniser)
    sources = [
        Source(drawn, TEMPLATE_SHARE),
        Source(corpus.home, HOME_SHARE),
        Source(corpus.other, OTHER_SHARE),
        Source(requests, REQUEST_SHARE),
        Source(remarks, REMARK_SHARE),
        Source(phrases, PHRASE_SHARE, phrases=True),
    ]
    for source in sources:
        source.sentences = [vocabulary.rewrite(sentence) for sentence in source.sentences if sentence]
    write(prune(estimate(sources, vocabulary.words), ARCS), vocabulary.words, path)

    automaton = Automaton(path)
    error = automaton.worst_sum()
    if error > 1e-3:
        raise SystemExit(f"{path}: a state's probabilities are {error} from summing to 1")
    turns = list(map(vocabulary.rewrite, read_development(ROOT / "tests" / "sentences", code, pack, tokeniser)))
    unknown = sum(turn.count(UNKNOWN) for turn in turns) / sum(map(len, turns))
    print(f"{code}: {len(corpus.home) // 2} home rows, {len(corpus.other)} others")
    print(f"  {len(automaton.ids)} words, {automaton.states} states, {automaton.arcs} arcs, sums within {error:.0e}")
    print(f"  development perplexity {automaton.perplexity(turns):.1f} on {len(turns)} turns, {unknown:.1%} unknown")


def main() -> None:
    """Reads the command line."""
    parser = argparse.ArgumentParser(prog="python -m training.language", description=__doc__)
    parser.add_argument("text", type=Path, metavar="TEXT_FOLDER", help="the files that models/language.md lists")
    parser.add_argument("--out", type=Path, default=ROOT / "models", help="the folder to write to")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for code in TOKENISERS:
        train(code, arguments.text, arguments.out / f"language-{code}.safetensors", arguments.seed)


if __name__ == "__main__":
    main()
