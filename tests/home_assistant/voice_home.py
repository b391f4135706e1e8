"""The home of `voice/`: a Home Assistant with a light and a satellite in each of two areas, and a lock."""

import shutil
import subprocess

from servers import FLOWS, HERE, Broker, HomeAssistant, eventually

AUDIO = HERE / "../audio"
LIGHTS = {room: f"light.{room}_light" for room in ("kitchen", "bedroom")}


def raw(name):
    command = ["ffmpeg", "-v", "error", "-i", AUDIO / f"{name}.ogg", "-f", "s16le", "-ar", "16000", "-"]
    return subprocess.check_output(command)


class VoiceHome:
    """`running` is an ExitStack, which stops the servers."""

    def __init__(self, folder, running):
        self.folder, self.running, self.broker = folder, running, Broker(folder)
        running.callback(self.broker.stop)
        shutil.copytree(HERE / "voice/custom_components", folder / "custom_components")
        self.assistant = assistant = HomeAssistant(folder, (HERE / "voice/configuration.yaml").read_text())
        running.callback(assistant.stop)
        assistant.onboard()
        assistant.rest(FLOWS, {"handler": "stand_ins"})
        eventually(lambda: assistant.entity("tts.hum") and self.broker.since(0, "homeassistant/status"))
        for room, light in LIGHTS.items():
            assistant.command("config/entity_registry/update", entity_id=light, area_id=room)
            self.move(f"assist_satellite.{room}", room)
        self.expose("light.reading_lamp", False)
        self.expose("lock.front_door", True)
        assistant.act("lock.lock", "lock.front_door")

    def move(self, entity, area):
        device = self.assistant.command("config/entity_registry/get", entity_id=entity)["device_id"]
        self.assistant.command("config/device_registry/update", device_id=device, area_id=area)

    def expose(self, entity, exposed):
        arguments = dict(assistants=["conversation"], entity_ids=[entity], should_expose=exposed)
        self.assistant.command("homeassistant/expose_entity", **arguments)

    def accept(self, source):
        """Accepts the Wyoming server that has been found in this way, as the user's click does."""

        def offered():
            flows = self.assistant.command("config_entries/flow/progress")
            return [flow for flow in flows if (flow["handler"], flow["context"]["source"]) == ("wyoming", source)]

        assert self.assistant.rest(f"{FLOWS}/{eventually(offered)[0]['flow_id']}", {})["type"] == "create_entry"
        eventually(lambda: self.assistant.entity("stt.sayso") and self.assistant.entity("conversation.sayso"))

    def hear(self, room, name):
        """The events of the satellite's pipeline, by their types."""
        (file := self.folder / f"{room}.raw").write_bytes(raw(name))
        answer = self.assistant.rest("/api/services/stand_ins/hear?return_response", dict(room=room, file=str(file)))
        return answer["service_response"]

    def say(self, room, name):
        """The reply, and whether the satellite is to listen again."""
        events = self.hear(room, name)
        assert "intent-end" in events, events
        output = events["intent-end"]["intent_output"]
        return output["response"]["speech"]["plain"]["speech"], output["continue_conversation"]

    def lit(self):
        """The rooms whose lights are on. They are then switched off."""
        rooms = [room for room, light in LIGHTS.items() if self.assistant.entity(light)["state"] == "on"]
        self.assistant.act("light.turn_off", list(LIGHTS.values()))
        return rooms
