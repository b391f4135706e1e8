"""Print the packages that Home Assistant would otherwise install while it starts."""

import json
from pathlib import Path

import homeassistant
from homeassistant.bootstrap import DEFAULT_INTEGRATIONS
from homeassistant.const import BASE_PLATFORMS

components = Path(homeassistant.__file__).parent / "components"
waiting = [
    *DEFAULT_INTEGRATIONS,
    *BASE_PLATFORMS,
    "demo",
    "hassio",
    "history",
    "logbook",
    "mqtt",
    "recorder",
    "shopping_list",
    "template",
    "wyoming",
]
manifests = {}
while waiting:
    name = waiting.pop()
    if name not in manifests:
        manifests[name] = json.loads((components / name / "manifest.json").read_text())
        waiting += manifests[name].get("dependencies", [])

packages = {package for manifest in manifests.values() for package in manifest.get("requirements", [])}
# Any frontend of the same month will do, and mirrors may lack the newest.
loosened = (p.rpartition(".")[0] + ".*" if p.startswith("home-assistant-frontend") else p for p in packages)
print("\n".join(sorted(loosened)))
