"""Connects and publishes as the station would."""

import queue
import socket
import ssl

from paho.mqtt.reasoncodes import ReasonCode

from catchsort.core.errors import SettingsError
from catchsort.doctor.finding import Finding
from catchsort.protocol.mqtt import make_client
from catchsort.protocol.topics import topic
from catchsort.settings import BrokerSettings

ANSWER_WITHIN = 5.0
NO_ANSWER = "check that this port speaks MQTT, and whether it needs mqtts:// or mqtt://"


def check_broker(broker: BrokerSettings | None, station: str) -> Finding:
    if broker is None:
        fix = "set broker.url to reach a dashboard"
        return Finding("broker", "warning", "none is set, so events stay on the station", fix)
    try:
        return _publish(broker, station)
    except SettingsError as error:
        return _failed(str(error), "correct that setting")
    except queue.Empty:
        return _failed(f"{broker.name} does not answer", NO_ANSWER)
    except ssl.SSLCertVerificationError as error:
        fix = "set broker.ca_file, use the name in the broker's certificate, and check this board's date"
        return _failed(f"{broker.name} is not trusted: {error.verify_message}", fix)
    except (ssl.SSLError, ConnectionResetError) as error:
        return _failed(f"{broker.name} broke off: {error}", NO_ANSWER)
    except socket.gaierror:
        return _failed(f"{broker.name}: no such host", "correct broker.url, or give the broker's IP address")
    except OSError as error:
        fix = "start the broker, and check broker.url and the network; events wait on the station meanwhile"
        return _failed(f"cannot reach {broker.name}: {error.strerror or error}", fix)


def _publish(broker: BrokerSettings, station: str) -> Finding:
    answers: queue.Queue[ReasonCode] = queue.Queue()
    client = make_client(broker, reconnect=False)
    client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.put(reason)
    client.on_publish = lambda _client, _data, _id, reason, _properties: answers.put(reason)
    client.reconnect()
    client.loop_start()
    try:
        if (reason := answers.get(timeout=ANSWER_WITHIN)).is_failure:
            fix = "check broker.username and the password"
            if "protocol" in str(reason).lower():
                fix = 'use a broker with MQTT 5, or set broker.protocol = "3.1.1"'
            return _failed(f"{broker.name} refuses the connection: {reason}", fix)
        client.publish(topic(station, "doctor"), "{}", qos=1)
        if (reason := answers.get(timeout=ANSWER_WITHIN)).is_failure:
            fix = f"let this user read and write {topic(station, '#')} in the broker's access list"
            return _failed(f"{broker.name} refuses the station's messages: {reason}", fix)
    finally:
        client.disconnect()
        client.loop_stop()
    if broker.protocol != "5":
        detail = f"{broker.name} answers, but under MQTT 3.1.1 a refused event looks delivered"
        return Finding("broker", "warning", detail, 'set broker.protocol = "5"')
    return Finding("broker", "ok", f"{broker.name} accepts the station's messages")


def _failed(detail: str, fix: str) -> Finding:
    return Finding("broker", "failed", detail, fix)
