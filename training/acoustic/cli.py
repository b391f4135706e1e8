"""What the commands share: checks of their arguments, and reporting of bad input."""

import argparse
import math
import sys
from collections.abc import Callable
from pathlib import Path


class InputError(Exception):
    """A fault in what the user gave. It is reported as one line, without a traceback."""


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not a file")
    return Path(text)


def existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def new_folder(text: str) -> Path:
    """A folder to write into. It must be absent or empty, so that two runs never mix or overwrite their results."""
    path = Path(text)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise argparse.ArgumentTypeError(f"{text} exists and is not an empty folder")
    return path


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def positive_float(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return value


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file that are not blank."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    return [line for line in text.split("\n") if line.strip()]
