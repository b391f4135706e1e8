import io
import wave

from homeassistant.components.tts import TextToSpeechEntity


class Voice(TextToSpeechEntity):
    """It hums for a tenth of a second, whatever the words."""

    _attr_unique_id, _attr_name, _attr_default_language, _attr_supported_languages = "voice", "Hum", "en", ("en",)

    async def async_get_tts_audio(self, message, language, options):
        with wave.open(sound := io.BytesIO(), "wb") as out:
            out.setparams((1, 2, 16000, 0, "NONE", ""))
            out.writeframes(bytes(range(0, 80)) * 40)
        return "wav", sound.getvalue()


async def async_setup_entry(hass, entry, add):
    add([Voice()])
