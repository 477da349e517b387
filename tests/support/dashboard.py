"""A dashboard on a real broker, a plain HTTP visitor, and stations that only speak MQTT."""

import base64
import contextlib
import csv
import http.cookiejar
import http.server
import io
import itertools
import json
import re
import socketserver
import threading
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter

import cv2
import numpy as np

from catchsort.dashboard.server import Dashboard
from catchsort.protocol.events import Status
from catchsort.protocol.history import History, SeqRange
from catchsort.protocol.mqtt import make_client
from catchsort.protocol.photos import Photo, chosen
from catchsort.protocol.topics import every_station, topic
from catchsort.settings import BrokerSettings
from tests.support.mosquitto import wait_for
from tests.support.station import event

SICK = {"health": "sick", "health_p": 0.97, "lane": "reject"}
DOUBTFUL = {"lane": "check", "reason": "doubtful"}
NO_MODEL = {"health": "unknown", "health_p": None, "health_model": None, "lane": "check"}
RATES = {"health_sensitivity": 0.9, "health_specificity": 0.9, "health_sick_n": 200, "health_healthy_n": 200}


@contextlib.contextmanager
def dashboard(url, state, **options):
    with Dashboard(BrokerSettings(url=url), state=state, **options) as page:
        wait_for(lambda: page.services.fleet.connected_at and page.services.commander.link.up.is_set())
        yield page


def jpeg(shade=128):
    return cv2.imencode(".jpg", np.full((48, 64, 3), shade, np.uint8))[1].tobytes()


def ids(kind, **changes):
    """Event ids whose photos are chosen in that way."""
    names = (f"{number:032x}" for number in itertools.count())
    return (name for name in names if chosen(event(id=name, **changes)) == kind)


def matched(page, count):
    """Wait until this many photos have arrived with their events."""
    query = "SELECT count(*) FROM photos WHERE lot IS NOT NULL"
    wait_for(lambda: page.services.database.value(query) == count)


class Visitor:
    """Keeps cookies and follows redirects. Each call gives a response, whatever its status."""

    def __init__(self, url):
        self.url = url
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._opener = urllib.request.build_opener(cookies, urllib.request.ProxyHandler({}))

    def open(self, path, form=None, headers=None):
        data = None if form is None else urllib.parse.urlencode(form).encode()
        try:
            response = self._opener.open(urllib.request.Request(self.url + path, data, headers or {}))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            response.body = response.read()
        response.text = response.body.decode(errors="replace")
        return response

    def token(self):
        return re.search('data-token="(.*?)"', self.open("").text)[1]

    def post(self, path, **form):
        return self.open(path, {"token": self.token(), **form})

    def rows(self, path):
        return list(csv.DictReader(io.StringIO(self.open(path).body.decode("utf-8-sig"))))

    def stations(self):
        return {each["station"]: each for each in json.loads(self.open("api/stations").text)}

    def total(self, station="deck-1"):
        return self.stations().get(station, {}).get("total")


class Talkers:
    """Any number of simulated stations on one connection. They keep their events and answer `resend`."""

    def __init__(self, url):
        self.events = {}
        self.forgotten = 0
        """Events up to this number are no longer stored."""
        self.client = make_client(BrokerSettings(url=url))
        self._subscribed = threading.Event()
        self.client.on_connect = lambda client, *_: client.subscribe(every_station("resend"), qos=1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = self._resend
        self._said = self._answered = 0
        self.client.on_publish = lambda *_: setattr(self, "_answered", self._answered + 1)

    def __enter__(self):
        self.client.loop_start()
        wait_for(self._subscribed.is_set)
        return self

    def __exit__(self, *exception):
        # Hanging up sooner would lose what the broker has not yet read.
        wait_for(lambda: self._answered >= self._said or not self.client.is_connected())
        self.client.disconnect()
        self.client.loop_stop()

    def count(self, station="deck-1", *, send=True, photo=False, **changes):
        events = self.events.setdefault(station, [])
        events.append(event(len(events) + 1, **{"station": station, "stream": "s", "lot": "haul", **changes}))
        if send:
            self.say("animal", events[-1])
        if photo:
            picture = base64.b64encode(jpeg(len(events) % 256))
            self.say("photo", Photo(**events[-1].model_dump(), jpeg=picture))
        return events[-1]

    def report(self, station="deck-1", **changes):
        last_seq = len(self.events.get(station, ()))
        fields = {"state": "online", "stream": "s", "last_seq": last_seq, "lot": "haul", "interval_s": 600}
        status = Status(station=station, health_model="0123456789ab", **RATES | fields | changes)
        self.say("status", status, retain=True)

    def say(self, name, payload, retain=False):
        self._said += 1
        self.client.publish(topic(payload.station, name), payload.model_dump_json(), qos=1, retain=retain)

    def tally(self, station, kind):
        return dict(Counter(getattr(each, kind) for each in self.events[station]))

    def _resend(self, _client, _data, message):
        asked = SeqRange.model_validate_json(message.payload)
        events = self.events.get(asked.station, [])[max(asked.first - 1, self.forgotten) : asked.last]
        self.say("history", History(**asked.model_dump(), events=events))


class Loopback(socketserver.ThreadingTCPServer):
    """Serves on a free loopback port for the length of a `with` block."""

    daemon_threads, block_on_close = True, False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Webhook(Loopback):
    """Takes Apprise's JSON messages. Unless `up`, it hangs up on them."""

    takes_photos = True

    def __init__(self):
        super().__init__()
        self.address, self.up, self.refused, self.messages = f"json://127.0.0.1:{self.port}/", True, 0, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.server.up and (self.server.takes_photos or not message["attachments"]):
                self.server.messages.append(message)
                self.send_response_only(200)
                self.end_headers()
            else:
                self.server.refused += 1


class Gpsd(Loopback):
    """Speaks gpsd's protocol, repeating `report` to each client that has asked to watch."""

    report = {"class": "TPV", "mode": 1}  # noqa: RUF012 - replaced, never changed

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                self.wfile.write(b'{"class":"VERSION","release":"3.22","proto_major":3,"proto_minor":14}\r\n')
                assert self.rfile.readline().startswith(b'?WATCH={"enable":true,"json":true}')
                while not threading.Event().wait(0.05):
                    self.wfile.write(json.dumps(self.server.report).encode() + b'\r\n{"class":"SKY"}\r\n')
