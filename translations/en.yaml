configuration:
  assist:
    name: Hand other requests to Assist
    description: The weather, lists and whatever else is not about your devices go to Home Assistant's own agent, as text.
