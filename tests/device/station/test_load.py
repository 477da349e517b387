import random

from catchsort.station.foreign import ForeignShare
from catchsort.station.load import LoadMonitor


def spend(monitor, seconds, *, start, load, dropped=0):
    for second in range(start, start + seconds):
        monitor.tick(second, dropped)
        for _ in range(30):
            monitor.watched(0.001)
        monitor.judged(load)


def test_views_go_before_frames_do_and_come_back():
    monitor = LoadMonitor(3)
    spend(monitor, 5, start=0, load=0.6)
    assert (monitor.views, monitor.fault, monitor.fps) == (3, None, 30)
    spend(monitor, 2, start=5, load=0.9)
    assert monitor.fault == "the board cannot keep up, so it takes 2 of 3 views"
    spend(monitor, 30, start=7, load=0.6)
    assert monitor.views == 1
    spend(monitor, 30, start=37, load=0.2)
    assert (monitor.views, monitor.fault) == (3, None)


def test_dropped_frames_are_reported_but_not_a_burst():
    monitor = LoadMonitor(1)
    spend(monitor, 2, start=0, load=0.1)
    for second in (2, 3, 4):
        assert monitor.fault is None
        spend(monitor, 1, start=second, load=0.1, dropped=10 * second)
    assert monitor.fault == "the board cannot keep up, so it drops frames"


def test_a_queue_at_the_model_cuts_the_views_at_once():
    monitor = LoadMonitor(3)
    monitor.waited(0.01)
    assert monitor.views == 3
    monitor.waited(0.5)
    assert monitor.views == 1


def test_the_usual_share_of_foreign_things_and_a_burst_are_no_fault():
    rng, watch = random.Random(0), ForeignShare()
    for animal in range(20_000):
        watch.see(rng.random() < 0.05 or 5000 < animal < 5030, now=animal / 20)
        assert watch.fault is None


def test_a_lasting_rise_is_a_fault_until_it_falls():
    watch = ForeignShare()
    for animal in range(200):
        watch.see(animal > 100 and animal % 2 == 0, now=animal)
    assert "check the lens" in watch.fault
    for animal in range(200, 260):
        watch.see(False, now=animal)
    assert watch.fault is None
