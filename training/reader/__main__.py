"""Trains the readers: `python -m training.reader TEXT_FOLDER`. `models/reader.md` is the card."""

import argparse
from pathlib import Path

from .fit import ABLATIONS, fit

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    """Reads the command line."""
    parser = argparse.ArgumentParser(prog="python -m training.reader", description=__doc__)
    parser.add_argument("text", type=Path, metavar="TEXT_FOLDER", help="the files that models/reader.md lists")
    parser.add_argument("--languages", nargs="+", choices=("en", "zh"), default=["en", "zh"])
    parser.add_argument("--sayso", type=Path, default=ROOT / "target/release/sayso", help="built with all features")
    parser.add_argument("--cache", type=Path, default=ROOT / "target/reader", help="the folder for the training arrays")
    parser.add_argument("--only", choices=("data", "fit"), help="make the arrays, or fit on those that were made")
    parser.add_argument("--without", choices=ABLATIONS, help="print the figures of an ablation, and write no model")
    parser.add_argument("--out", type=Path, default=ROOT / "models", help="the folder to write to")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    for code in arguments.languages:
        if arguments.only != "fit":
            from . import dataset  # Fitting alone needs none of its packages.

            dataset.write(code, arguments.text, arguments.sayso, arguments.cache, arguments.seed)
        if arguments.only != "data":
            model = fit(code, arguments.cache, arguments.epochs, arguments.seed, arguments.without)
            if not arguments.without:
                model.save(arguments.out / f"reader-{code}.safetensors")


if __name__ == "__main__":
    main()
