"""Reads the lists of a language pack."""

import tomllib
from pathlib import Path

SPOKEN_TABLES = (
    "roles",
    "actions",
    "helpers",
    "kinds",
    "loose_kinds",
    "implied_kinds",
    "picks",
    "feelings",
    "kind_actions",
    "readings",
    "time",
    "timers",
)


def phrases(text: str) -> list[str]:
    """A list that is written with commas."""
    return [phrase.strip() for phrase in text.split(",") if phrase.strip()]


class Pack:
    """A pack's lists of phrases, by names such as `roles.modal`."""

    def __init__(self, path: Path) -> None:
        tables = tomllib.loads(path.read_text(encoding="utf-8"))
        self.lists: dict[str, list[str]] = {
            f"{table}.{key}": phrases(text)
            for table in (*SPOKEN_TABLES, "common")
            for key, text in tables[table].items()
        }

    def starting(self, *prefixes: str) -> list[str]:
        """The phrases of every list whose name has one of these beginnings, once each."""
        found = (phrase for name, own in self.lists.items() if name.startswith(prefixes) for phrase in own)
        return list(dict.fromkeys(found))

    def spoken(self) -> list[str]:
        """The phrases that mean something in any home."""
        return self.starting(*SPOKEN_TABLES, "common.greetings")

    def colors(self) -> list[str]:
        """The members of `<color>`."""
        return self.starting("actions.color=")
