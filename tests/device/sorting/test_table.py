"""Which lane a table shows, what it asks for, and that each animal has one result."""

from hypothesis import given, settings
from hypothesis import strategies as st

from catchsort.core.animal import Animal, Measurements
from catchsort.core.observation import Detection, Observation
from catchsort.core.reasons import Reason
from catchsort.core.verdict import Call, Verdict
from catchsort.settings import LaneSettings
from catchsort.sorting.outputs.recorded import RecordedOutputs
from catchsort.sorting.sorter import Judged
from catchsort.sorting.table import TableSorter

HEALTHY, SICK, DOUBTFUL = Call("healthy", 0.01), Call("sick", 0.99), Call("healthy", 0.4, Reason.DOUBTFUL)
MALE, FEMALE, WRONG_SIDE = Call("male", 0.02), Call("female", 0.98), Call(reason=Reason.FOREIGN)


class Bench:
    def __init__(self, *rules, underside=()):
        self.outputs = RecordedOutputs(1, lambda: 0, lambda movement: None)
        self.sorter = TableSorter(LaneSettings(rules=rules), self.outputs)
        self.sorter.underside = underside
        self.tracks, self.results = set(), []

    def see(self, time=0, **news):
        detections = tuple(Detection(track, (0, 0, 1, 1)) for track in self.tracks)
        return self.sorter.see(time, Observation(detections=detections, **news), None)

    def show(self, track, health=HEALTHY, sex=MALE, *, held=False):
        """Puts it down, or shows it again, and judges it if the sorter wants that."""
        news = "retaken" if track in self.tracks else "animals"
        self.tracks.add(track)
        for animal in self.see(**{news: (Animal(0, 0, 50, 25, (), track, held=held),)}):
            size = Measurements() if held else Measurements(length_mm=120)
            self.sorter.judged(Judged(animal, Verdict({"health": health, "sex": sex}), size))

    def take(self, track):
        self.tracks.discard(track)
        self.see()

    def lamp(self, now=0):
        self.sorter.step(now)
        return self.outputs.lanes[0]

    @property
    def screen(self):
        return [animal.lane or animal.prompt for animal in self.sorter.shown(100, 100)]

    @property
    def lanes(self):
        self.results += self.sorter.results()
        return [result.choice.lane for result in self.results]


def test_the_lane_shows_until_the_animal_is_gone():
    table = Bench()
    table.show(1)
    assert (table.lamp(), table.screen, table.lanes) == ("pass", ["pass"], ["pass"])
    table.take(1)
    assert (table.lamp(), table.screen, table.lanes) == (None, [], ["pass"])


def test_one_lamp_never_says_pass_while_any_animal_in_view_may_not():
    table = Bench()
    table.show(1)
    table.show(2, DOUBTFUL)
    assert table.lamp() is None
    table.show(3, SICK)
    assert (table.lamp(), table.screen) == ("reject", ["pass", "check", "reject"])
    table.take(2)
    table.take(3)
    assert table.lamp() == "pass"


def test_the_lamp_goes_out_when_pictures_stop_even_if_frames_do_not():
    table = Bench()
    table.show(1)
    table.sorter.see(1.5, Observation(), None)
    assert table.lamp(1.5) is None


def test_both_sides_give_one_result():
    table = Bench({"lane": "females", "sex": "female"}, underside=["sex"])
    table.show(1, sex=WRONG_SIDE)
    assert (table.lamp(), table.screen, table.lanes) == (None, ["turn over"], [])
    table.show(1, Call(reason=Reason.FOREIGN), FEMALE)
    assert (table.lamp(), table.screen, table.lanes) == ("females", ["females"], ["females"])


def test_disease_on_either_side_rejects_and_a_doubt_is_kept():
    table = Bench(underside=["sex"])
    table.show(1, SICK, WRONG_SIDE)
    for track, other_side in ((2, SICK), (3, DOUBTFUL)):
        table.show(track, HEALTHY, WRONG_SIDE)
        table.show(track, other_side)
    assert table.lanes == ["reject", "reject", "check"]


def test_it_asks_once_and_records_an_animal_that_was_never_turned():
    table = Bench({"lane": "females", "sex": "female"}, underside=["sex"])
    for track in (1, 1, 2):
        table.show(track, sex=WRONG_SIDE)
    assert table.screen == ["check", "turn over"]
    table.take(2)
    assert table.lanes == ["check", "check"]


def test_a_held_animal_is_sorted_at_once_unless_a_rule_needs_its_size():
    table = Bench()
    table.show(1, held=True)
    assert table.lanes == ["pass"]
    table = Bench({"lane": "large", "min_length_mm": 100})
    table.show(1, held=True)
    assert (table.screen, table.lanes) == (["let go"], [])
    table.show(1)
    assert table.lanes == ["large"]


def test_with_a_scale_the_lane_shows_at_once_and_the_record_waits_a_moment_for_the_size():
    table = Bench()
    table.sorter.restart(scaled=True)
    for track in (1, 2):
        table.show(track, held=True)
    assert (table.lamp(), table.lanes) == ("pass", [])
    table.show(1)
    table.see(time=1)
    assert table.lanes == ["pass", "pass"]
    assert [result.judged.size.length_mm for result in table.results] == [120, None]


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["put", "turn", "take", "judge", "restart"]), st.booleans())))
def test_each_animal_has_one_result_however_late_its_looks_are_judged(steps):
    table, waiting, put = Bench(underside=["sex"]), [], []

    def judge(sure):
        verdict = Verdict({"health": HEALTHY, "sex": MALE if sure else WRONG_SIDE})
        table.sorter.judged(Judged(waiting.pop(0), verdict, Measurements()))

    for step, flag in steps:
        if step == "put":
            put.append(len(put))
            table.tracks.add(put[-1])
            waiting += table.see(animals=(Animal(0, 0, 0, 0, (), put[-1], held=flag),))
        elif step == "turn" and table.tracks:
            waiting += table.see(retaken=(Animal(0, 0, 0, 0, (), max(table.tracks), held=flag),))
        elif step == "take" and table.tracks:
            table.tracks.remove(min(table.tracks))
            waiting += table.see()
        elif step == "judge" and waiting:
            judge(flag)
        elif step == "restart":
            table.sorter.restart(scaled=True)
    table.sorter.halt(Reason.STOPPED)
    while waiting:
        judge(False)
    assert sorted(result.judged.animal.track for result in table.sorter.results()) == put
