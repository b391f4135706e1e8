"""The training loop."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from .model import Reader
from .targets import MASKED

BATCH, RATE, DECAY = 256, 4e-3, 0.05
# What `--without` can leave out, to measure what it is worth. Without `sharing`, only the tags are learnt.
ABLATIONS = ("nothing", "vectors", "lexicon", "sharing")
TAG = 1


def fit(code: str, cache: Path, epochs: int, seed: int, without: str | None) -> Reader:
    """Trains on what `dataset.write` left in `cache`."""
    torch.manual_seed(seed)
    random, device = np.random.default_rng(seed), "cuda" if torch.cuda.is_available() else "cpu"
    data, vectors = np.load(cache / f"data-{code}.npz"), np.load(cache / f"vectors-{code}.npz")["vectors"]
    model: Reader = Reader(data["names"].tolist(), torch.tensor(vectors).float() * (without != "vectors")).to(device)
    features, targets = (torch.tensor(data[key].astype(np.int32), device=device) for key in ("features", "targets"))
    if without == "lexicon":
        features *= model.is_text[features]
        model.learnt.weight.data.zero_()
    lengths = data["lengths"].astype(int)
    starts = np.cumsum(lengths) - lengths

    is_held = data["is_held"] & (without is not None)

    def batches(held: bool = False) -> list[torch.Tensor]:
        """Each is `[sentences, steps]`: the indices of the steps of sentences of one length."""
        chosen = is_held == held
        groups = ((length, random.permutation(starts[chosen & (lengths == length)])) for length in np.unique(lengths))
        cut = [
            own[at : at + BATCH, None] + np.arange(length) for length, own in groups for at in range(0, len(own), BATCH)
        ]
        return [torch.tensor(cut[at], device=device) for at in random.permutation(len(cut))]

    optimiser = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, epochs * len(batches()), pct_start=0.1)
    for epoch in range(epochs):
        total = torch.zeros(targets.shape[1], device=device)
        for steps in batches():
            heads = zip(model(features[steps]), targets[steps].long().flatten(0, 1).T, strict=True)
            summed = [
                nn.functional.cross_entropy(got.flatten(0, 1), want, ignore_index=MASKED, reduction="sum")
                for got, want in heads
            ]
            # A short sentence counts for more than its few steps.
            losses = torch.stack(summed) / (BATCH * steps.shape[1] ** 0.5)
            optimiser.zero_grad()
            (losses[TAG] if without == "sharing" else losses.sum()).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 2.0)
            optimiser.step()
            schedule.step()
            total += losses.detach() * BATCH / len(lengths)
        print(f"{code}: epoch {epoch + 1}, loss of act, tag, deed and topic {total.cpu().numpy().round(3)}", flush=True)
    model.eval()
    if without:
        whole = []
        for steps in batches(held=True):
            got, want = torch.stack([logits.argmax(-1) for logits in model(features[steps])], -1), targets[steps]
            whole.append(((got == want) | (want == MASKED)).all(1))
        shares = torch.cat(whole).float().mean(0).cpu().numpy().round(3)
        print(f"{code} without {without}: held sentences with every act, tag, deed and topic right {shares}")
    return model
