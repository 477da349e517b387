import contextlib

import pytest

from catchsort.core.errors import ModelError
from catchsort.model.judge import Judge
from catchsort.model.runtime import Model
from catchsort.protocol.commands import InstallModel, RollBack
from catchsort.station.remote.registry import DropsTask, ModelRegistry
from catchsort.station.remote.upload import file_sha256, model_path
from tests.support.models import colour_model


class Station:
    def __init__(self, state, configured=(), **options):
        self.registry = ModelRegistry(
            state, configured=configured, **{"load": Judge.load, "max_seconds": 60, **options}
        )
        self.judge = self.registry.start()

    def switch(self, judge):
        self.judge = judge

    def install(self, path, switch=None, **options):
        self.registry.folder.mkdir(exist_ok=True, parents=True)
        model_path(self.registry.folder, file_sha256(path)).write_bytes(path.read_bytes())
        request = InstallModel(sha256=file_sha256(path), name=path.name, **options)
        self.registry.change(request, switch or self.switch)

    def roll_back(self, **options):
        self.registry.change(RollBack(**options), self.switch)

    @property
    def recipes(self):
        return {task: model.spec.recipe for task, model in self.judge.tasks.items()}


@pytest.fixture
def model(tmp_path):
    return lambda name, *tasks, **more: colour_model(
        tmp_path / f"{name}.onnx", tasks or ("health",), recipe=name, **more
    )


def test_an_installed_model_outlives_a_restart_and_rolls_back(tmp_path, model):
    configured = [model("old")]
    Station(tmp_path, configured).install(model("new"))
    station = Station(tmp_path, configured)
    assert station.recipes == {"health": "new"}
    station.roll_back()
    assert station.recipes == Station(tmp_path, configured).recipes == {"health": "old"}
    station.roll_back()
    assert station.recipes == {"health": "new"}


def test_changed_settings_win_over_an_installed_model(tmp_path, model):
    Station(tmp_path, [model("old")]).install(model("new"))
    assert Station(tmp_path, [model("chosen")]).recipes == {"health": "chosen"}


def test_dropping_a_task_needs_confirming(tmp_path, model):
    station = Station(tmp_path, [model("both", "health", "sex")])
    with pytest.raises(DropsTask, match="stops judging sex"):
        station.install(model("new"))
    assert station.recipes == {"health": "both", "sex": "both"}
    station.install(model("new"), drop_tasks=True)
    assert station.recipes == {"health": "new"}


def test_rolling_back_asks_before_it_drops_a_task(tmp_path, model):
    station = Station(tmp_path, [model("old")])
    station.install(model("both", "health", "sex"))
    with pytest.raises(DropsTask, match=r"With old\.onnx the station stops judging sex"):
        station.roll_back()
    assert station.recipes == {"health": "both", "sex": "both"}
    station.roll_back(drop_tasks=True)
    assert station.recipes == {"health": "old"}


def test_two_people_who_roll_back_at_once_take_one_step(tmp_path, model):
    station = Station(tmp_path, [model("old")])
    old = station.registry.models().ids
    station.install(model("new"))
    with pytest.raises(ModelError, match="changed meanwhile"):
        station.roll_back(to=("another",))
    station.roll_back(to=old)
    station.roll_back(to=old)
    assert station.recipes == {"health": "old"}


def test_a_check_switches_nothing_and_a_running_station_loads_only_while_its_gate_rests(tmp_path, model):
    steps = []

    @contextlib.contextmanager
    def pause():
        steps.append("rest")
        yield
        steps.append("sort")

    station = Station(
        tmp_path, [model("old")], pause=pause, load=lambda paths: steps.append("load") or Judge.load(paths)
    )
    steps.clear()
    station.install(model("new"), check_only=True)
    assert station.recipes == Station(tmp_path, [model("old")]).recipes == {"health": "old"}
    station.install(model("new"))
    assert (station.recipes, steps) == ({"health": "new"}, ["rest", "load", "sort"])
    station.roll_back()
    station.install(model("newer"))
    station.registry.failed("not a number")
    station.registry.recover(station.switch)
    assert steps == ["rest", "load", "sort"] * 4


def test_the_model_for_the_other_task_stays(tmp_path, model):
    station = Station(tmp_path, [model("old"), model("sexer", "sex")])
    station.install(model("new"))
    assert station.recipes == {"health": "new", "sex": "sexer"}


def test_a_further_task_is_installed_kept_and_dropped_like_any_other(tmp_path, model):
    configured = [model("old"), model("sexer", "sex")]
    Station(tmp_path, configured).install(model("painter", "colour"))
    station = Station(tmp_path, configured)
    assert station.recipes == {"health": "old", "sex": "sexer", "colour": "painter"}
    station.install(model("two", "health", "colour"))
    assert station.recipes == {"health": "two", "sex": "sexer", "colour": "two"}
    with pytest.raises(DropsTask, match="stops judging colour"):
        station.install(model("new"))


def test_a_model_that_fails_a_check_changes_nothing(tmp_path, model):
    def refuse(_):
        raise ModelError("a demo model")

    configured = [model("old")]
    station = Station(tmp_path, configured)
    reference = Model(configured[0]).spec.reference
    wrong = model("wrong", reference=reference.model_copy(update={"outputs": {"health": [0.0, 1.0]}}))
    (tmp_path / "photo.jpg").write_text("no model")
    with pytest.raises(ModelError, match=r"^wrong\.onnx: its health outputs are off"):
        station.install(wrong)
    with pytest.raises(ModelError, match=r"^photo\.jpg: damaged"):
        station.install(tmp_path / "photo.jpg")
    with pytest.raises(ModelError, match="a demo model"):
        station.install(model("new"), switch=refuse)
    with pytest.raises(ModelError, match="too slow"):
        Station(tmp_path, configured, max_seconds=0).install(model("new"))
    assert station.recipes == Station(tmp_path, configured).recipes == {"health": "old"}
    assert len(list(station.registry.folder.glob("*.onnx"))) == 1


def test_it_goes_back_by_itself_once(tmp_path, model):
    station = Station(tmp_path, [model("old")])
    station.install(model("new"))
    for _ in range(2):
        station.registry.failed("not a number")
        station.registry.recover(station.switch)
        assert station.recipes == {"health": "old"}
    assert "not a number" in station.registry.failure
    station.registry.keep()
    assert station.registry.failure is Station(tmp_path, [model("old")]).registry.failure is None
    assert station.recipes == {"health": "old"}


def test_an_installed_model_that_rots_on_the_disk_gives_way_at_the_next_start(tmp_path, model):
    station = Station(tmp_path)
    station.install(model("old"))
    station.install(model("new"))
    model_path(station.registry.folder, file_sha256(tmp_path / "new.onnx")).write_text("rot")
    restarted = Station(tmp_path)
    assert restarted.recipes == {"health": "old"}
    assert "went back" in restarted.registry.failure
