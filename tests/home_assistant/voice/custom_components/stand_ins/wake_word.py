from homeassistant.components.wake_word import DetectionResult, WakeWord, WakeWordDetectionEntity


class AnySound(WakeWordDetectionEntity):
    """For a satellite that leaves its wake word to Home Assistant."""

    _attr_unique_id, _attr_name = "wake", "Any sound"

    async def get_supported_wake_words(self):
        return [WakeWord(id="sound", name="sound")]

    async def _async_process_audio_stream(self, stream, wake_word_id):
        async for chunk, timestamp in stream:
            if any(chunk):
                return DetectionResult(wake_word_id="sound", wake_word_phrase="sound", timestamp=timestamp)


async def async_setup_entry(hass, entry, add):
    add([AnySound()])
