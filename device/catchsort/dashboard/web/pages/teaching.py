"""Teaching a model from the labelled photos, and the first week's checklist."""

from flask import Blueprint, abort, redirect, render_template, send_file, url_for
from flask.typing import ResponseReturnValue

from catchsort.core.disk.files import write_whole
from catchsort.dashboard.fleet import Station
from catchsort.dashboard.teaching.first_week import WANTED, Step, first_week
from catchsort.dashboard.teaching.teacher import Taught, models_of
from catchsort.dashboard.web.context import choose_station, find_station, services

pages = Blueprint("teaching", __name__)


@pages.get("/teach")
def choose() -> ResponseReturnValue:
    return choose_station("Teach a model", "teaching.index")


@pages.get("/stations/<int:station_id>/teach")
def index(station_id: int) -> ResponseReturnValue:
    station, teacher = find_station(station_id), services().teacher
    return render_template(
        "teach/teach.html",
        station=station,
        teacher=teacher,
        in_use=models_of(station.status),
        label_counts=services().dataset.counts,
        wanted=WANTED,
    )


@pages.post("/stations/<int:station_id>/teach")
def train(station_id: int) -> ResponseReturnValue:
    station = find_station(station_id)
    held = services().orders.models.get(station.name)
    services().teacher.start(station.status, held.target if held else None)
    return redirect(url_for("teaching.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/teach/cancel")
def cancel(station_id: int) -> ResponseReturnValue:
    services().teacher.stop()
    return redirect(url_for("teaching.index", station_id=station_id))


@pages.post("/stations/<int:station_id>/teach/<model_id>")
def install(station_id: int, model_id: str) -> ResponseReturnValue:
    taught = _taught(model_id)
    model = services().teacher.model_file(taught).read_bytes()
    services().orders.install(find_station(station_id), taught.name, model)
    return redirect(url_for("models.index", station_id=station_id))


@pages.get("/taught/<model_id>.onnx")
def download(model_id: str) -> ResponseReturnValue:
    taught = _taught(model_id)
    return send_file(services().teacher.model_file(taught), as_attachment=True, download_name=taught.name)


@pages.post("/stations/<int:station_id>/first-week/hide")
def hide_checklist(station_id: int) -> ResponseReturnValue:
    write_whole(services().teacher.folder / f"no-checklist-{station_id}", "")
    return redirect(url_for("live.station", station_id=station_id))


@pages.app_template_global()
def checklist(station: Station) -> list[Step]:
    parts = services()
    hidden = (parts.teacher.folder / f"no-checklist-{station.id}").exists()
    return [] if hidden else first_week(station, parts.orders, parts.dataset, parts.teacher)


def _taught(model_id: str) -> Taught:
    taught = services().teacher.taught
    if taught is None or taught.id != model_id:
        abort(404, "A newer model has been trained since. Look at that one first.")
    return taught
