"""The family's home of `family/`: a Home Assistant, imported as the manual says, and a unit in three rooms."""

import json
import os
import subprocess
import tomllib

import yaml
from servers import FLOWS, HERE, SAYSO, URL, HomeAssistant, Unit, eventually

FAMILY = HERE / "family"
ENTITIES = tomllib.loads((FAMILY / "entities.toml").read_text())
ROOMS = ["kitchen", "living_room", "bedroom"]


def configuration():
    """With an optimistic template entity for each light and switch that is made up."""
    whole = yaml.load((FAMILY / "configuration.yaml").read_text().replace("!include", "include"), yaml.SafeLoader)
    idle = [{"delay": 0}]
    for entity in ENTITIES["made_up"]:
        domain, name = entity.split(".")
        own = dict(name=name, unique_id=name, turn_on=idle, turn_off=idle)
        whole["template"].append({domain: [own | ({"set_level": idle} if domain == "light" else {})]})
    return yaml.dump(whole).replace("include automations", "!include automations")


def furnish(assistant):
    assistant.rest(f"{FLOWS}/{assistant.rest(FLOWS, {'handler': 'shopping_list'})['flow_id']}", {})
    named = ENTITIES["demo"] | ENTITIES["configured"] | ENTITIES["made_up"]
    eventually(lambda: set(named) <= {state["entity_id"] for state in assistant.rest("/api/states")})
    areas = {area["name"]: area["area_id"] for area in assistant.command("config/area_registry/list")}
    for name in {area for _, area, *_ in named.values() if area} - set(areas):
        areas[name] = assistant.command("config/area_registry/create", name=name)["area_id"]
    for name, floor in ENTITIES["floors"].items():
        made = assistant.command("config/floor_registry/create", name=name, aliases=floor["aliases"])
        for area in floor["areas"]:
            assistant.command("config/area_registry/update", area_id=areas[area], floor_id=made["floor_id"])
    registry = {entry["entity_id"]: entry for entry in assistant.command("config/entity_registry/list")}
    for entity, (name, area, *aliases) in named.items():
        device, changes = registry[entity]["device_id"], dict(name=name, area_id=areas.get(area))
        # An entity of a device is called after it.
        if device:
            assistant.command(
                "config/device_registry/update", device_id=device, name_by_user=name, area_id=areas.get(area)
            )
            changes = dict(name="")
        assistant.command("config/entity_registry/update", entity_id=entity, aliases=[None, *aliases], **changes)
    code = dict(options_domain="alarm_control_panel", options={"default_code": "1234"})
    assistant.command("config/entity_registry/update", entity_id="alarm_control_panel.security", **code)
    others = [state["entity_id"] for state in assistant.rest("/api/states") if state["entity_id"] not in named]
    for entities, exposed in ((list(named), True), (others, False)):
        assistant.command(
            "homeassistant/expose_entity", assistants=["conversation"], entity_ids=entities, should_expose=exposed
        )


class Family:
    """`running` is an ExitStack, which stops the servers."""

    def __init__(self, folder, broker, running):
        self.broker, self.assistant = broker, HomeAssistant(folder, configuration(), [FAMILY / "launch.py"])
        running.callback(self.assistant.stop)
        self.assistant.onboard()
        furnish(self.assistant)
        eventually(lambda: broker.since(0, "homeassistant/status"))
        self.devices = self.run_import(folder / "home.toml", "--blueprint")
        self.units = {room: Unit(folder, broker, room, "[assist]\n") for room in ROOMS}
        for room, unit in self.units.items():
            running.callback(unit.stop)
            self.await_states(room, 0)

    def run_import(self, file, *more):
        """Returns the file's devices."""
        command = [SAYSO, "import", "home-assistant", "--url", URL, "--home", file, *more]
        subprocess.run(command, env=os.environ | {"HASS_TOKEN": self.assistant.token}, check=True)
        return tomllib.loads(file.read_text())["devices"]

    def await_states(self, room, mark):
        eventually(lambda: any(json.loads(ack)["id"] == "sync" for ack in self.broker.since(mark, f"sayso/{room}/ack")))

    def waiting(self, room):
        """What the unit's device page shows."""
        return json.loads(self.broker.since(0, f"sayso/{room}/timers")[-1])["timers"]

    def clear(self, room):
        """Starts the unit again with an empty schedule."""
        unit, mark = self.units[room], len(self.broker.seen)
        unit.stop()
        for stored in unit.log.parent.glob(f"{room}-*.schedule.json"):
            stored.unlink()
        unit.start()
        self.await_states(room, mark)
        eventually(lambda: not self.waiting(room))
