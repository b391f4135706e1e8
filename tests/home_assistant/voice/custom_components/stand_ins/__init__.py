"""Stand-ins for hardware, built on the same base classes as ESPHome's: two satellites, timers, a voice, a wake word.

The action `stand_ins.discover` offers an app's server, as Home Assistant does when the Supervisor tells it of one.
"""

from homeassistant.helpers.service_info.hassio import HassioServiceInfo

DOMAIN = "stand_ins"


def device(room):
    return {"identifiers": {(DOMAIN, room)}, "name": f"{room} satellite"}


async def async_setup_entry(hass, entry):
    async def discover(call):
        info = HassioServiceInfo(config=dict(call.data["config"]), name="Sayso", slug="sayso", uuid="1")
        await hass.config_entries.flow.async_init(call.data["service"], context={"source": "hassio"}, data=info)

    hass.services.async_register(DOMAIN, "discover", discover)
    await hass.config_entries.async_forward_entry_setups(entry, ["assist_satellite", "timer_list", "tts", "wake_word"])
    return True
