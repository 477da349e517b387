import pytest
from playwright.sync_api import expect

from tests.support.dashboard import dashboard
from tests.support.mosquitto import Mosquitto

PASSWORD = "sjømat og sild"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n", encoding="utf-8")
    with Mosquitto(tmp_path) as broker:
        yield lambda **more: dashboard(
            broker.url, tmp_path / "state", password_file=tmp_path / "password", **more
        )


def log_in(tab, password=PASSWORD):
    tab.get_by_label("Password").fill(password)
    with tab.expect_navigation():
        tab.get_by_label("Password").press("Enter")


def is_in(tab, page):
    return tab.request.get(page.url + "lots", max_redirects=0).status == 200


def test_a_stale_form_logs_in_and_leads_to_the_page_that_was_asked_for(tab, start):
    with start() as page:
        tab.goto(page.url + "lots?search=t%C3%A5")
        log_in(tab, "a wrong guess")
        expect(tab.get_by_text("Wrong password")).to_be_visible()
        tab.context.clear_cookies()
        log_in(tab)
        expect(tab).to_have_url(page.url + "lots?search=t%C3%A5")
        for elsewhere in ("//127.0.0.1:1/", "/%5C127.0.0.1:1", "/%09/127.0.0.1:1", "http://127.0.0.1:1/"):
            answer = tab.request.get(f"{page.url}login?next={elsewhere}", max_redirects=0)
            assert answer.headers["location"] == "/"


def test_a_login_outlives_a_restart_but_no_copy_of_it_outlives_logging_out(tab, start):
    with start() as page:
        tab.goto(page.url)
        log_in(tab)
        copy = tab.context.cookies()
        tab.goto("about:blank")
    port = int(page.url.strip("/").rpartition(":")[2])
    with start(port=port) as page:
        tab.goto(page.url)
        tab.get_by_role("button", name="Log out").click()
        expect(tab.get_by_label("Password")).to_be_visible()
        tab.context.add_cookies(copy)
        assert not is_in(tab, page)
    with start(port=port) as page:
        tab.context.add_cookies(copy)
        assert not is_in(tab, page)


def test_a_changed_password_file_counts_at_once(tab, start, tmp_path):
    with start() as page:
        tab.goto(page.url + "lots")
        log_in(tab)
        (tmp_path / "new").write_text("another password")
        (tmp_path / "new").replace(tmp_path / "password")
        expect(tab.get_by_label("Password")).to_be_visible()  # the open page notices by itself
        log_in(tab)
        expect(tab.get_by_text("Wrong password")).to_be_visible()
        log_in(tab, "another password")
        expect(tab).to_have_url(page.url + "lots")
        (tmp_path / "password").write_text("")
        assert tab.request.post(page.url + "login", form={"password": ""}).status == 503
        assert not is_in(tab, page)
