import threading

from playwright.sync_api import expect

from tests.support.models import colour_model
from tests.support.mosquitto import Listener, wait_for


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def install(tab, path):
    tab.get_by_label("Model file").set_input_files(path)
    press(tab, "Install")


def tasks(station):
    return {model.name: model.tasks for model in station.registry.models().current}


def test_installing_and_rolling_back_both_ask_before_dropping_a_task(tab, line, tmp_path):
    station = line.start(model=colour_model(tmp_path / "health.onnx", ["health"]))
    (tmp_path / "notes.onnx").write_text("not a model")
    tab.goto(line.url + "models")
    expect(tab.locator("#current")).to_contain_text("health.onnx")
    install(tab, tmp_path / "notes.onnx")
    expect(tab.locator("#change")).to_contain_text("notes.onnx: damaged")
    install(tab, colour_model(tmp_path / "both.onnx"))
    expect(tab.locator("#change")).to_contain_text("both.onnx passed its checks and is in use")
    expect(tab.locator("#current")).to_contain_text("Judges health and sex")

    install(tab, tmp_path / "health.onnx")
    expect(tab.locator("#change")).to_contain_text("stops judging sex")
    press(tab, "Cancel")
    press(tab, "Roll back")
    expect(tab.locator("#change")).to_contain_text("stops judging sex")
    assert tasks(station) == {"both.onnx": ["health", "sex"]}
    press(tab, "Roll back anyway")
    expect(tab.locator("#current")).to_contain_text("health.onnx")
    assert tasks(station) == {"health.onnx": ["health"]}


def test_a_station_that_went_back_by_itself_says_so_until_the_operator_keeps_that_model(tab, line, tmp_path):
    station = line.start()
    tab.goto(line.url + "models")
    install(tab, colour_model(tmp_path / "second.onnx", recipe="second"))
    expect(tab.locator("#change")).to_contain_text("is in use")
    station.registry.failed("not a number")
    expect(tab.locator("#failure")).to_contain_text("went back")
    expect(tab.locator("#change")).to_be_hidden()
    expect(tab.locator("[data-state]")).to_have_text("Degraded")
    press(tab, "Keep the model in use")
    expect(tab.locator("[data-state]")).to_have_text("Online")
    expect(tab.locator("#failure")).to_be_hidden()
    assert list(tasks(station)) == ["first.onnx"]


def test_an_install_is_cancelled_while_the_station_checks_it(tab, line, tmp_path, monkeypatch):
    station, go_on = line.start(), threading.Event()
    monkeypatch.setattr("catchsort.station.remote.registry.seconds_per_view", lambda _: 0 * go_on.wait(60))
    tab.goto(line.url + "models")
    with Listener(line.broker.url) as heard:
        install(tab, colour_model(tmp_path / "second.onnx", recipe="second"))
        wait_for(lambda: any('"check_only":true' in each["body"] for each in heard.payloads("command")))
        press(tab, "Cancel")
        expect(tab.locator("#change")).to_contain_text("Cancelled")
        go_on.set()
        wait_for(lambda: any('"ready"' in each["body"] for each in heard.payloads("reply")))
        wait_for(lambda: not any(thread.name == "model change" for thread in threading.enumerate()))
    assert list(tasks(station)) == ["first.onnx"]


def test_a_double_tap_sends_a_form_once_and_misses_the_next_page(tab, line, tmp_path):
    line.start()
    tab.goto(line.url + "models")
    install(tab, colour_model(tmp_path / "second.onnx", recipe="second"))
    expect(tab.locator("#previous")).to_contain_text("first.onnx")
    # Whatever a finger meets on a page that has just come, it is no button.
    tab.add_init_script(
        """addEventListener("DOMContentLoaded", () => {
            const button = document.querySelector("main form button");
            for (const animation of button.getAnimations()) animation.currentTime = 300;
            window.meets = getComputedStyle(button).pointerEvents;
        })"""
    )
    sent = """() => {
        const form = document.getElementById("step-back"), sent = [];
        addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
        form.requestSubmit();
        form.requestSubmit();
        return sent;
    }"""
    with tab.expect_navigation():
        assert tab.evaluate(sent) == [True]
    assert tab.evaluate("window.meets") == "none"
    expect(tab.locator("#current")).to_contain_text("first.onnx")
