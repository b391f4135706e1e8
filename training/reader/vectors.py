"""Static word vectors, distilled from a sentence encoder by giving it each word alone."""

import json
import re
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch

ENCODERS = {
    "en": "sentence-transformers/all-MiniLM-L6-v2",
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
WORDS = {"en": 17_000, "zh": 16_000}
SIZE = 160


def common_words(code: str, tokens: dict[str, int], text: Path) -> list[str]:
    """A language's words, the commonest first. For Mandarin, those of one or two characters."""
    if code == "en":
        rows = (
            json.loads(line) for path in sorted(text.glob("*.jsonl")) for line in path.read_text("utf-8").splitlines()
        )
        seen = Counter(word for row in rows for word in re.findall("[a-z]+", row["text"].lower().replace("'", "")))
        listed = [token for token in sorted(tokens, key=lambda token: tokens[token]) if re.fullmatch("[a-z]+", token)]
        return list(dict.fromkeys([word for word, count in seen.most_common() if count > 2] + listed))
    counts: Counter[str] = Counter()
    for line in files("jieba").joinpath("dict.txt").read_text(encoding="utf-8").splitlines():
        word, count, part = line.split()
        if re.fullmatch("[\u4e00-\u9fff]+", word):
            is_name = part in ("nr", "ns", "nt", "nrfg", "nrt")
            counts.update(dict.fromkeys({*word, word} if len(word) == 2 and not is_name else set(word), int(count)))
    return sorted(counts, key=lambda word: (-counts[word], word))


def distil(code: str, own_words: list[str], text: Path) -> tuple[list[str], npt.NDArray[np.float32]]:
    """`own_words` and the commonest others, with their vectors: principal components, scaled to unit variance."""
    from transformers import AutoModel, AutoTokenizer  # Only this step needs it, and it is slow to load.

    tokeniser, model = AutoTokenizer.from_pretrained(ENCODERS[code]), AutoModel.from_pretrained(ENCODERS[code])
    words = list(dict.fromkeys(own_words + common_words(code, tokeniser.get_vocab(), text)))[: WORDS[code]]
    means = []
    with torch.no_grad():
        for start in range(0, len(words), 256):
            batch = tokeniser(words[start : start + 256], padding=True, return_tensors="pt")
            mask = batch["attention_mask"].unsqueeze(-1)
            means.append((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    vectors = torch.nn.functional.normalize(torch.cat(means)).numpy()
    vectors -= vectors.mean(0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, :SIZE]
    return words, (vectors / vectors.std()).astype(np.float32)
