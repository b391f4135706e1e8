"""Fit the weights that rank hypotheses and give the confidence.

Each folder holds recordings and a cases.jsonl, as `sayso eval` takes them. A case whose recording opens with a wake
phrase gives it as "wake".
"""

import argparse
import json
import os
import subprocess
import tomllib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Json = dict[str, Any]
Floats = NDArray[np.float64]
Weights = dict[str, float]

BUILT_IN = Path("models/confidence.json")
STAGES = ["streamed", "reheard", "rescored", "searched"]
# The models that have scored the hypotheses by each stage.
MODELS = {"streamed": 1, "reheard": 2, "rescored": 3, "searched": 3}
SCORES = ["streamed", "reheard", "whisper"]
BY_BLUR = ["streamed_by_blur", "reheard_by_blur"]
WORDING = ["language", "units", "own_units", "words", "has_unknown_word", "is_contradiction", "is_command"]
WORDING += ["is_question", "dangles"]
TRUST = ["bias", "log_odds", "log_units", "blur", "language_mean", "own_units_mean", "dangles", "units_beside"]
# In a language that the streaming models were not trained on, only Whisper's evidence counts.
UNTRAINED_RANK = ["whisper", "has_unknown_word", "is_contradiction", "is_command"]
UNTRAINED_TRUST = ["bias", "log_odds", "log_units", "no_speech", "whisper_mean", "whisper_worst"]
# Weights with a known sign. Features that move together could otherwise get signs that only fit the data at hand.
NEVER_NEGATIVE = ("_mean", "_worst", "log_odds", *SCORES)
NEVER_POSITIVE = ("dangles", "units_beside", "is_contradiction", "no_speech", "blur")
# As `most_log_odds` in src/decide/tuning.rs.
MOST_LOG_ODDS = 10.0
# The weight of the squared weights in each loss.
RIDGE = 0.5
SHARPNESSES = [1.0, 1.2, 1.4, 1.6]
ABSENT = -1e9


@dataclass
class Utterance:
    language: str
    want: set[str]
    stages: dict[str, Json]


def hear(sayso: str, folder: Path, cache: Path) -> list[tuple[Json, list[Json]]]:
    """Each case of a folder, with the results of every stage of recognition."""
    cases = [json.loads(line) for line in (folder / "cases.jsonl").read_text().splitlines()]
    saved = cache / f"{folder.name}.json"
    if not saved.exists():
        batches: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for case in cases:
            room = ["--room", case["room"]] if case.get("room") else []
            wake = ["--wake", case["wake"]] if "wake" in case else ["--no-wake"]
            batches["--home", str(folder / case["home"]), *room, *wake].append(str(folder / case["file"]))
        command = [sayso, "hear", "--json", "--threads", "1", "--method", "evidence"]
        outputs = [subprocess.check_output([*command, *flags, *files], text=True) for flags, files in batches.items()]
        saved.write_text("".join(outputs))
    results = defaultdict(list)
    for result in map(json.loads, saved.read_text().splitlines()):
        results[result["file"]].append(result)
    return [(case, results[str(folder / case["file"])]) for case in cases]


def utterances(folder: Path, heard: list[tuple[Json, list[Json]]]) -> list[Utterance]:
    """A recording's command is in the utterance that comes nearest to it. Any other is talk, or a part of it."""
    found = []
    for case, results in heard:
        language = tomllib.loads((folder / case["home"]).read_text()).get("language", "en")
        want = set(case["want"]) if isinstance(case["want"], list) else set()
        spoken = [{stage["stage"]: stage for stage in result["evidence"]} for result in results if "evidence" in result]
        offered = [[set(one["commands"]) for stage in own.values() for one in stage["hypotheses"]] for own in spoken]
        overlaps = [max(len(commands & want) for commands in own) for own in offered]
        for stages, overlap in zip(spoken, overlaps, strict=True):
            if overlap == max(overlaps) and (overlap or len(spoken) == 1 or not want):
                found.append(Utterance(language, want, stages))
            elif max(overlaps) and not overlap:
                found.append(Utterance(language, set(), stages))
    return found


def table(stage: Json, names: list[str]) -> Floats:
    return np.array([[hypothesis["features"][name] for name in names] for hypothesis in stage["hypotheses"]])


def best_weights(loss: Callable[[Floats], tuple[float, Floats]], names: list[str]) -> Weights:
    """`loss` gives its value and its gradient."""
    bounds = [(0 if n.endswith(NEVER_NEGATIVE) else None, 0 if n.endswith(NEVER_POSITIVE) else None) for n in names]
    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds)
    return dict(zip(names, found.x, strict=True))


def fit_rank(spoken: list[Utterance], stage: str, names: list[str]) -> Weights:
    """Log-linear weights that give the hypotheses with the wanted commands the most probability."""
    lists = [
        (table(one.stages[stage], names), [set(h["commands"]) == one.want for h in one.stages[stage]["hypotheses"]])
        for one in spoken
    ]
    lists = [(rows, right) for rows, right in lists if any(right) and not all(right)]
    longest = max(len(right) for _, right in lists)
    features = np.zeros((len(lists), longest, len(names)))
    present, wanted = np.full((2, len(lists), longest), ABSENT)
    for at, (rows, right) in enumerate(lists):
        features[at, : len(rows)], present[at, : len(rows)] = rows - rows[0], 0
        wanted[at, : len(rows)] = np.where(right, 0, ABSENT)

    def loss(weights: Floats) -> tuple[float, Floats]:
        total, slope = RIDGE * weights @ weights, 2 * RIDGE * weights
        for sign, mask in ((1, present), (-1, wanted)):
            scores = features @ weights + mask
            log_sums = np.logaddexp.reduce(scores, axis=1, keepdims=True)
            total += sign * log_sums.sum()
            slope += sign * np.einsum("uh,uhf->f", np.exp(scores - log_sums), features)
        return float(total), slope

    return best_weights(loss, names)


def best_of(stage: Json, rank: Weights) -> tuple[set[str], Weights]:
    """The best hypothesis's commands, and its features as `trust_features` in evidence.rs makes them."""
    scores = table(stage, list(rank)) @ np.array(list(rank.values()))
    best = stage["hypotheses"][int(scores.argmax())]
    agrees = np.array([set(one["commands"]) == set(best["commands"]) for one in stage["hypotheses"]])
    log_odds = np.logaddexp.reduce(scores[agrees]) - np.logaddexp.reduce([ABSENT, *scores[~agrees]])
    own, units = best["features"], best["features"]["units"] + 1
    made = {"bias": 1.0, "log_odds": min(log_odds, MOST_LOG_ODDS), "log_units": np.log(units)}
    means = {f"{name}_mean": own[name] / units for name in ("language", "own_units", *SCORES)}
    return set(best["commands"]), own | stage["sound"] | made | means


def commands(spoken: list[Utterance], stage: str, rank: Weights) -> list[tuple[Weights, bool]]:
    """The features of each best hypothesis that is a command, and whether it is right."""
    bests = [(*best_of(one.stages[stage], rank), one.want) for one in spoken]
    return [(features, got == want) for got, features, want in bests if got]


def fit_trust(rows: list[tuple[Weights, bool]], names: list[str]) -> Json:
    """The sharpness and the logistic weights that give the likeliest account of which commands were right."""
    table = np.array([[features[name] for name in names] for features, _ in rows])
    log_odds, right = np.array([features["log_odds"] for features, _ in rows]), np.array([right for _, right in rows])

    def loss(sharpness: float, weights: Floats) -> tuple[float, Floats]:
        trust = expit(table @ weights)
        chance = np.clip(expit(sharpness * log_odds) * trust, 1e-9, 1 - 1e-9)
        slope = np.where(right, -1, chance / (1 - chance)) * (1 - trust) @ table
        surprise = -np.log(np.where(right, chance, 1 - chance)).sum()
        return float(surprise + RIDGE * weights @ weights), slope + 2 * RIDGE * weights

    tried = {sharpness: best_weights(partial(loss, sharpness), names) for sharpness in SHARPNESSES}
    best = min(tried, key=lambda sharpness: loss(sharpness, np.array(list(tried[sharpness].values())))[0])
    return {"sharpness": best, "trust": tried[best]}


def confidence(features: Weights, fitted: Json) -> float:
    trust = expit(sum(features[name] * weight for name, weight in fitted["trust"].items()))
    return float(expit(fitted["sharpness"] * features["log_odds"]) * trust)


def fit(spoken: list[Utterance]) -> Json:
    """Each language has its own ranking. The trust is fitted on all together, for the sake of more data."""
    fitted: Json = defaultdict(dict)
    languages = sorted({one.language for one in spoken})
    for stage in STAGES:
        scores, rows = SCORES[: MODELS[stage]], []
        reached = [one for one in spoken if stage in one.stages]
        for language in languages:
            own = [one for one in reached if one.language == language]
            fitted[language][stage] = {"rank": fit_rank(own, stage, scores + BY_BLUR[: MODELS[stage]] + WORDING)}
            rows += commands(own, stage, fitted[language][stage]["rank"])
        names = TRUST + [f"{score}_{kind}" for score in scores for kind in ("mean", "worst")]
        shared = fit_trust(rows, names + ["no_speech"] * ("whisper" in scores))
        for language in languages:
            fitted[language][stage] |= shared
        # Until Whisper has searched, nothing is sure in such a language.
        fitted["other"][stage] = {"rank": {"streamed": 1.0, "language": 1.0}, "sharpness": 1, "trust": {"bias": -1.0}}
    rank = fit_rank(reached, "searched", UNTRAINED_RANK)
    sureness = fit_trust(commands(reached, "searched", rank), UNTRAINED_TRUST)
    fitted["other"]["searched"] = {"rank": rank} | sureness
    return fitted


def report(spoken: list[Utterance], fitted: Json) -> None:
    """How often a command is right, for each band of confidence."""
    bands = [0, 0.15, 0.5, 0.75, 0.9, 0.98, 1.01]
    print("| stage |", " | ".join(f"from {low}" for low in bands[:-1]), "|")
    for stage in STAGES:
        rows = [
            (confidence(features, fitted[one.language][stage]), right)
            for one in spoken
            if stage in one.stages
            for features, right in commands([one], stage, fitted[one.language][stage]["rank"])
        ]
        groups = [[right for p, right in rows if low <= p < high] for low, high in zip(bands, bands[1:], strict=False)]
        print(f"| {stage} |", " | ".join(f"{sum(group)} of {len(group)}" for group in groups), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--unseen", nargs="*", type=Path, default=[], metavar="FOLDER", help="only reported on")
    parser.add_argument("--sayso", default="target/release/sayso", help="the program")
    parser.add_argument("--cache", type=Path, default=Path("target/evidence"), help="keeps each folder's results")
    parser.add_argument("--out", type=Path, default=BUILT_IN)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    def load(folder: Path) -> list[Utterance]:
        return utterances(folder, hear(arguments.sayso, folder, arguments.cache))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        fitting, unseen = (list(chain(*pool.map(load, folders))) for folders in (arguments.folders, arguments.unseen))
    # A language with no recordings keeps its weights.
    fitted = json.loads(BUILT_IN.read_text()) | fit(fitting)
    rounded = json.loads(json.dumps(fitted), parse_float=lambda text: round(float(text), 3))
    arguments.out.write_text(json.dumps(rounded, indent=1) + "\n")
    print(f"fitted on {len(fitting)} utterances; commands that are right among {len(unseen)} others:")
    report(unseen, fitted)


if __name__ == "__main__":
    main()
