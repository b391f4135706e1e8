#!/usr/bin/env python3
"""Check the app's files with the Supervisor's own schemas. Usage: check_app.py SOURCE

SOURCE is a copy of github.com/home-assistant/supervisor, which is not on PyPI. Run this from the project's root, with
a Python that has the packages of its requirements.txt.
"""

import logging
import sys
from importlib import import_module
from pathlib import Path


class Objection(logging.Handler):
    """The Supervisor only warns of what is deprecated."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(record.getMessage())


def main() -> None:
    sys.path.insert(0, sys.argv[1])
    apps, store = import_module("supervisor.apps.validate"), import_module("supervisor.store.validate")
    logging.getLogger().addHandler(Objection(logging.WARNING))
    schemas = {
        "config.yaml": apps.SCHEMA_APP_CONFIG,
        "translations/en.yaml": apps.SCHEMA_APP_TRANSLATIONS,
        "repository.yaml": store.SCHEMA_REPOSITORY_CONFIG,
    }
    for name, schema in schemas.items():
        written = import_module("yaml").safe_load(Path(name).read_text())
        # The schemas drop a key that they do not know.
        if unknown := set(written) - set(schema(dict(written))):
            sys.exit(f"{name}: unknown keys {sorted(unknown)}")
        print(f"{name} is valid")


if __name__ == "__main__":
    main()
