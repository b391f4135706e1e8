homeassistant:
  time_zone: UTC
  internal_url: http://127.0.0.1:8123
logger:
  default: warning
automation: !include automations.yaml
assist_pipeline:
template:
  - light:
      - { name: Kitchen light, unique_id: kitchen, turn_on: [{ delay: 0 }], turn_off: [{ delay: 0 }] }
      - { name: Bedroom light, unique_id: bedroom, turn_on: [{ delay: 0 }], turn_off: [{ delay: 0 }] }
      - { name: Reading lamp, unique_id: lamp, turn_on: [{ delay: 0 }], turn_off: [{ delay: 0 }] }
    lock:
      - { name: Front door, unique_id: door, lock: [{ delay: 0 }], unlock: [{ delay: 0 }] }
conversation:
  intents:
    Forecast: ["what will the weather be like tomorrow"]
intent_script:
  Forecast:
    speech: { text: Sunny all day. }
