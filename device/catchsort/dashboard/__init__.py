"""The operators' web page. Everything it knows of a station comes over MQTT."""
