import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as trials
from hypothesis import strategies as st

from catchsort.core.errors import SettingsError
from catchsort.settings.loading import load_settings, setting_names

DOCS = Path(__file__).parents[2] / "docs"
GATE = "[gate]\ndistance_mm = 400\n"
RULE = '[[lanes.rules]]\nlane = "a"\n'


def load(tmp_path, text, flags=None):
    path = tmp_path / "catchsort.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_settings(path, flags)


def test_defaults_connect_to_nothing_and_drive_nothing():
    settings = load_settings()
    assert (settings.broker, settings.gate, settings.model, settings.source) == (None, None, (), None)


def test_state_follows_systemd(monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/catchsort")
    assert load_settings().state == Path("/var/lib/catchsort")


def test_flags_override_single_settings(tmp_path):
    text = 'station = "a"\n[broker]\nurl = "old"\nusername = "crew"\n[belt]\nregion = [1, 2, 30, 40]'
    settings = load(tmp_path, text, {"broker.url": "127.0.0.1:1884", "station": None, "model": ()})
    assert (settings.broker.url, settings.broker.username) == ("mqtt://127.0.0.1:1884", "crew")
    assert (settings.station, settings.belt.region) == ("a", (1, 2, 30, 40))


def test_paths_in_the_file_start_beside_it_and_flags_here(tmp_path):
    (tmp_path / "belt.mp4").touch()
    text = 'model = "m.onnx"\nsource = "belt.mp4"\nstate = "s"'
    settings = load(tmp_path, text, {"state": Path("here")})
    assert settings.model == (tmp_path / "m.onnx",)
    assert (settings.source, settings.state) == (str(tmp_path / "belt.mp4"), Path.cwd() / "here")
    assert load(tmp_path, text, {"source": "belt.mp4"}).source == "belt.mp4"


def test_a_file_as_notepad_saves_it(tmp_path):
    settings = load(tmp_path, '\ufeffstation = " Båt "\r\nsource = 0\r\nbroker = "boat"\r\n')
    assert (settings.station, settings.source, settings.broker.url) == ("Båt", "0", "mqtt://boat")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('staton = "a"', "unknown setting 'staton'; did you mean 'station'?"),
        ('direction = "left"', "did you mean 'belt.direction'?"),
        ("[gate]\ndistanse_mm = 3", "did you mean 'gate.distance_mm'?"),
        ("[camera]\nwidht = 640", "unknown setting 'camera.widht'"),
        ("[gate.plc]\nhots = 1", "did you mean 'gate.plc.host'?"),
        ("[gate]\nhold = 1", "did you mean 'gate.hold_ms'?"),
        ("[gate]\nhold_s = 1", "there is 'gate.hold_ms', in another unit"),
        (RULE + "min_lenght_mm = 80", "did you mean 'lanes.rules.min_length_mm'?"),
        (RULE + 'maxLength_mm = "80"', "did you mean 'lanes.rules.max_length_mm'?"),
        (RULE + "min_length_cm = 8", "there is 'lanes.rules.min_length_mm', in another unit"),
        (RULE + "width = 8", "use 'min_width_mm' or 'max_width_mm'"),
        (RULE + "grade = 1", "put its class in quotes"),
        ('state = "~no-such-user/x"', "state: ~no-such-user/x: there is no home folder"),
        ('source = "a\\u0000"', "source: holds a NUL"),
        pytest.param("a = " + "[\n" * 5000, "nested more than", id="deep lists"),
        pytest.param("a." * 900 + "a = 1", "nested more than", id="deep tables"),
        pytest.param("a." * 40_000 + "a = 1", "in lines of", id="long line"),
        pytest.param("#\n" * 60_000, "at most 100 kB", id="long file"),
        ("station = ", "not a UTF-8 TOML file"),
        ('station = "a"'.encode("utf-16"), "not a UTF-8 TOML file"),
        ('station = ""', "station:"),
        ("version = 2", "newer Catchsort"),
        ("[belt]\nregion = [1, 2, 3]", "belt.region: give four numbers"),
        ("[belt]\nmm_per_px = nan", "belt.mm_per_px"),
        ('broker = "http://boat"', "broker.url: give mqtt://"),
        ('broker = "mqtt://crew:12/secret@boat"', "broker.url: give mqtt://"),
        ('broker = "mqtt://crew:secret@boat:port"', "broker.url: give mqtt://"),
        ('[broker]\nurl = "boat"\nca_file = "ca.pem"', "not mqtts://"),
        (GATE + "pins = {pass = 17, reject = 17}", "no other lane has"),
        (GATE + "pins = {check = 17}", "check is where the gate rests"),
        (GATE + "pins = {pas = 17}", "gate.pins has 'pas'"),
        (GATE + 'pins = {pass = 17}\n[[lanes.rules]]\nlane = "big"', "'big', which has no pin"),
        ("[lanes]\nwithout_health = true", "at least one rule"),
        ('[[lanes.rules]]\nlane = "a"\nmin_length_mm = 9\nmax_length_mm = 8', "must be below"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, text, message):
    with pytest.raises(SettingsError) as raised:
        load(tmp_path, text)
    line = str(raised.value)
    assert message in line and "catchsort.toml" in line and "\n" not in line and "secret" not in line


@pytest.mark.parametrize(
    "text",
    [
        RULE + "min_height_mm = 3",
        RULE + "min_depth_mm = 3",
        RULE + "mid_length_mm = 3",
        "[belt]\nwidth = 300",
        "[belt]\npx_per_mm = 2",
        "[camera]\nweight = 3",
        "[gate]\nlag_ms = 3",
    ],
)
def test_another_quantity_is_never_suggested(tmp_path, text):
    with pytest.raises(SettingsError, match="unknown setting") as raised:
        load(tmp_path, text)
    assert not re.search("did you mean|there is|use '", str(raised.value))


def test_a_rule_takes_any_task(tmp_path):
    (rule,) = load(tmp_path, RULE + 'species = ["cod", "Hake"]\nline = "2"').lanes.rules
    assert rule.classes == {"species": {"cod", "hake"}, "line": {"2"}}


ODD_TEXT = st.sampled_from(["~x/y", "mqtt://[", "1,2,3,1e999", "a" * 300, "\n"]) | st.text(max_size=8)
SCALARS = (ODD_TEXT | st.integers() | st.booleans()).map(json.dumps) | st.floats().map(repr)
VALUES = st.recursive(
    SCALARS | st.just("2026-01-01"),
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(st.sampled_from(["pass", "lane", "pins", '"\\n"']), inner).map(
            "{{{0[0]} = {0[1]}}}".format
        )
    ),
    max_leaves=5,
)


@trials(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(setting_names()), VALUES, max_size=3))
def test_any_file_loads_or_is_refused_in_one_line(tmp_path_factory, values):
    try:
        load(tmp_path_factory.getbasetemp(), "".join(f"{name} = {value}\n" for name, value in values.items()))
    except SettingsError as error:
        assert "\n" not in str(error)


def test_a_bad_flag_does_not_blame_the_file(tmp_path):
    with pytest.raises(SettingsError, match=r"^belt\.region"):
        load(tmp_path, "", {"belt.region": "1,2,x,4"})


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"gone\.toml: cannot read"):
        load_settings(tmp_path / "gone.toml")


def test_the_manual_names_every_setting():
    manual = (DOCS / "settings.md").read_text()
    leaves = {name.rpartition(".")[2] for name in setting_names()}
    assert {name for name in leaves if not re.search(rf"[`\[.]{name}[`\]]", manual)} == set()


@pytest.mark.parametrize("page", ["settings.md", "gate.md", "mqtt.md"])
def test_the_manuals_examples_load(tmp_path, page):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples and all(load(tmp_path, example) for example in examples)
