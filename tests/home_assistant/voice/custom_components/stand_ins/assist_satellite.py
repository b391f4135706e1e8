import asyncio
import itertools
from pathlib import Path

from homeassistant.components.assist_satellite import AssistSatelliteEntity, AssistSatelliteEntityFeature
from homeassistant.core import SupportsResponse

from . import DOMAIN, device

# Bytes in 32 ms, as a Voice Preview Edition sends them.
CHUNK = 1024


class Satellite(AssistSatelliteEntity):
    _attr_supported_features = AssistSatelliteEntityFeature.ANNOUNCE

    def __init__(self, room):
        self.entity_id, self._attr_unique_id, self._attr_device_info = f"assist_satellite.{room}", room, device(room)
        self.events = {}

    def async_get_configuration(self):
        raise NotImplementedError

    async def async_set_configuration(self, config):
        raise NotImplementedError

    def on_pipeline_event(self, event):
        self.events[event.type.value] = event.data

    async def async_announce(self, announcement):
        self._attr_extra_state_attributes = {"announced": announcement.message}

    async def hear(self, sound):
        """As after its wake word. The sound comes in real time, and goes on until the pipeline ends it."""

        async def microphone():
            for at in itertools.count(0, CHUNK):
                yield sound[at : at + CHUNK].ljust(CHUNK, b"\0")
                await asyncio.sleep(CHUNK / 32000)

        self.events = {}
        await self.async_accept_pipeline_from_satellite(microphone())
        self.tts_response_finished()
        return self.events


async def async_setup_entry(hass, entry, add):
    satellites = {room: Satellite(room) for room in ("kitchen", "bedroom")}

    async def hear(call):
        sound = await hass.async_add_executor_job(Path(call.data["file"]).read_bytes)
        return await satellites[call.data["room"]].hear(sound)

    add(satellites.values())
    hass.services.async_register(DOMAIN, "hear", hear, supports_response=SupportsResponse.ONLY)
