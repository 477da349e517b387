"""From MQTT messages to the database."""
