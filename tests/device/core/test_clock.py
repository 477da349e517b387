from catchsort.core.system.clock import WallClock

NOW = 1_798_870_504.12


class Machine:
    def __init__(self, wall, synchronised):
        self.uptime, self.boot, self.synchronised = 0, wall, synchronised
        self.clock = WallClock(
            lambda: self.boot + self.uptime, lambda: self.uptime, lambda: self.synchronised
        )


def test_an_event_carries_the_time_of_its_crossing():
    machine = Machine(NOW, True)
    machine.uptime = 5
    assert machine.clock.at(0) == "2027-01-02T06:15:04.120Z" and machine.clock.reliable()


def test_1970_is_unreliable_whoever_vouches():
    machine = Machine(0, True)
    assert not machine.clock.reliable() and machine.clock.at(-1) == "1970-01-01T00:00:00.000Z"


def test_a_plausible_time_needs_vouching_once():
    machine = Machine(NOW, False)
    assert not machine.clock.reliable()
    machine.uptime, machine.synchronised = 20, True
    assert machine.clock.reliable()
    machine.uptime, machine.synchronised = 500_000, False  # days at sea
    assert machine.clock.reliable()


def test_a_jump_is_unreliable_for_a_while_and_until_vouched_for():
    machine = Machine(NOW, True)
    assert machine.clock.reliable()
    machine.boot -= 3600
    assert not machine.clock.reliable()
    machine.uptime, machine.synchronised = 100, False
    assert not machine.clock.reliable()
    machine.uptime, machine.synchronised = 200, True
    assert machine.clock.reliable()
