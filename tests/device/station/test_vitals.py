import random

from catchsort.station.vitals import ForeignWatch, Pace


def spend(pace, seconds, *, start, load, dropped=0):
    for second in range(start, start + seconds):
        pace.tick(second, dropped)
        for _ in range(30):
            pace.watched(0.001)
        pace.judged(load)


def test_views_go_before_frames_do_and_come_back():
    pace = Pace(3)
    spend(pace, 5, start=0, load=0.6)
    assert (pace.views, pace.fault, pace.fps) == (3, None, 30)
    spend(pace, 2, start=5, load=0.9)
    assert pace.fault == "the board cannot keep up, so it takes 2 of 3 views"
    spend(pace, 30, start=7, load=0.6)
    assert pace.views == 1
    spend(pace, 30, start=37, load=0.2)
    assert (pace.views, pace.fault) == (3, None)


def test_dropped_frames_are_reported_but_not_a_burst():
    pace = Pace(1)
    spend(pace, 2, start=0, load=0.1)
    for second in (2, 3, 4):
        assert pace.fault is None
        spend(pace, 1, start=second, load=0.1, dropped=10 * second)
    assert pace.fault == "the board cannot keep up, so it drops frames"


def test_a_queue_at_the_model_cuts_the_views_at_once():
    pace = Pace(3)
    pace.waited(0.01)
    assert pace.views == 3
    pace.waited(0.5)
    assert pace.views == 1


def test_the_usual_share_of_foreign_things_and_a_burst_are_no_fault():
    rng, watch = random.Random(0), ForeignWatch()
    for animal in range(20_000):
        watch.see(rng.random() < 0.05 or 5000 < animal < 5030, now=animal / 20)
        assert watch.fault is None


def test_a_lasting_rise_is_a_fault_until_it_falls():
    watch = ForeignWatch()
    for animal in range(200):
        watch.see(animal > 100 and animal % 2 == 0, now=animal)
    assert "check the lens" in watch.fault
    for animal in range(200, 260):
        watch.see(False, now=animal)
    assert watch.fault is None
