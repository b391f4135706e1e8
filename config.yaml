# Sayso as a Home Assistant app. It stands beside the source, from which the Supervisor builds the Dockerfile.
name: Sayso
version: 0.1.0
slug: sayso
description: Offline speech-to-text and conversation agent for voice satellites, in English and Mandarin
arch: [aarch64, amd64]
homeassistant: 2025.4.0
services: [mqtt:need]
discovery: [wyoming]
homeassistant_api: true
# For Home Assistant's address, which is the only one that may connect.
hassio_api: true
# The page, in the sidebar.
ingress: true
panel_icon: mdi:microphone-message
map:
  - type: app_config
    read_only: false
# The speech model is fetched again when it is missing.
backup_exclude: [cache]
options:
  assist: true
schema:
  assist: bool
