"""The Alarms page: acknowledging alarms, earlier ones, and the phones that they are sent to."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.errors import SettingsError
from catchsort.dashboard.names import clean_name
from catchsort.dashboard.web.context import back, services

pages = Blueprint("alarms", __name__)

LISTED = 50
LONGEST_NAME = 60


@pages.get("/alerts")
def banner() -> ResponseReturnValue:
    return render_template("alarms/banner.html")


@pages.get("/alarms")
def index() -> ResponseReturnValue:
    log = services().alarms.log
    current = list(dict.fromkeys([*log.unseen(), *log.holding()]))
    earlier = [entry for entry in log.latest(LISTED) if entry not in current]
    return render_template("alarms/alarms.html", current=current, earlier=earlier, phones=services().phones)


@pages.post("/alarms/acknowledge")
def acknowledge() -> ResponseReturnValue:
    """Only those that the form names, so that one raised a moment ago is not lost unseen."""
    services().alarms.log.acknowledge([each % 2**63 for each in request.form.getlist("alarm", int)])
    return back()


@pages.post("/phones")
def add_phone() -> ResponseReturnValue:
    name = request.form.get("name", "").strip()
    name = name and clean_name(name, "A phone", LONGEST_NAME)
    services().phones.add(request.form.get("address", "").strip(), name)
    flash("Added. Send it a test to be sure.", "good")
    return redirect(url_for("alarms.index"))


@pages.post("/phones/<phone_id>/<any(test, remove):step>")
def change_phone(phone_id: str, step: str) -> ResponseReturnValue:
    phones = services().phones
    phone = next((each for each in phones.all if each.id == phone_id), None)
    if phone is None:
        raise SettingsError("That address has been removed.")
    if step == "remove":
        phones.remove(phone)
    elif phones.test(phone):
        phones.wake()
        flash(f"Sent a test to {phone.name}.", "good")
    else:
        flash(
            f"The test to {phone.name} was not taken. Check the address, and this computer's network.", "bad"
        )
    return redirect(url_for("alarms.index"))
