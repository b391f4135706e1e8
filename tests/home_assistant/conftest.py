"""One home for all tests, set up as the manual says: import with the blueprint, edit a little, run."""

import json
import os
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from servers import HERE, SAYSO, Broker, HomeAssistant, Unit, eventually

AUTOMATION = "/api/config/automation/config/sayso"
NAMES = {
    "light.bed_light": "Reading lamp",
    "switch.ac": "Kettle",
    "switch.decorative_lights": "Fountain",
    "climate.hvac": "Thermostat",
}
OWN_KIND = """
[devices.coffee_maker]
kind = "coffee_maker"
entity = { size = "input_select.cup" }
[kinds.coffee_maker.attributes.size]
values = ["small", "large"]
"""


def furnish(assistant):
    assistant.command("config/floor_registry/create", name="Ground floor", aliases=["downstairs"])
    assistant.command("config/area_registry/update", area_id="kitchen", floor_id="ground_floor", aliases=["galley"])
    for entity, name in NAMES.items():
        device = assistant.command("config/entity_registry/get", entity_id=entity)["device_id"]
        assistant.command("config/device_registry/update", device_id=device, name_by_user=name)
    assistant.command("config/entity_registry/update", entity_id="light.bed_light", aliases=[None, "bedside, left"])
    device = assistant.command("config/entity_registry/get", entity_id="switch.ac")["device_id"]
    assistant.command("config/device_registry/update", device_id=device, area_id="kitchen")
    assistant.rest("/api/states/light.nameless", {"state": "off"})
    for entities, exposed in (
        (["lock.front_door", "script.goodbye", "light.nameless"], True),
        (["climate.ecobee"], False),
    ):
        assistant.command(
            "homeassistant/expose_entity", assistants=["conversation"], entity_ids=entities, should_expose=exposed
        )


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with ExitStack() as running:
        broker = Broker(folder)
        running.callback(broker.stop)
        assistant = HomeAssistant(folder, (HERE / "configuration.yaml").read_text())
        running.callback(assistant.stop)
        assistant.onboard()
        furnish(assistant)

        def run_import(file, *more, token=assistant.token):
            command = [SAYSO, "import", "home-assistant", "--url", "http://127.0.0.1:8123", "--home", file, *more]
            return subprocess.run(command, env=os.environ | {"HASS_TOKEN": token}, capture_output=True, text=True)

        def change_lists(change):
            automation, mark = assistant.rest(AUTOMATION), len(broker.seen)
            change(automation["use_blueprint"]["input"])
            assistant.rest(AUTOMATION, automation)
            eventually(lambda: broker.since(mark, "sayso/home-assistant/states"))

        file = folder / "home.toml"
        first_import = run_import(file, "--blueprint")
        assert first_import.returncode == 0, first_import.stderr
        imported = file.read_text()
        edited = imported.replace("[devices.front_door]", '[devices.front_door]\nallow = ["unlock"] # mine')
        edited = edited.replace("[devices.garage_door]", '[devices.garage_door]\nallow = ["open"]')
        file.write_text(edited.replace('["Walkman"]', '["stereo"]') + OWN_KIND)
        eventually(lambda: broker.since(0, "homeassistant/status"))

        def users_lists(lists):
            lists["entities"] = [e for e in lists["entities"] if e != "switch.decorative_lights"] + ["input_select.cup"]
            lists["may_open"] = ["lock.front_door"]

        change_lists(users_lists)
        unit = Unit(folder, broker)
        running.callback(unit.stop)
        eventually(lambda: any(json.loads(ack)["id"] == "sync" for ack in broker.since(0, "sayso/kitchen/ack")))
        yield SimpleNamespace(**locals())
