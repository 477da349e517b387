import pytest

from catchsort.protocol.topics import every_station, split_topic, topic


@pytest.mark.parametrize(
    "station", ["deck-1", "Båt 2", "a/b", "+", "#", "50%", "%2F", "a\nb\0", "$SYS", "船"]
)
def test_a_name_is_one_level_and_comes_back(station):
    full = topic(station, "animal")
    assert full.count("/") == 2 and not set(full) & set("+#\n\0")
    assert split_topic(full) == (station, "animal")


def test_plain_names_stay_readable():
    assert topic("Båt 2", "status") == "catchsort/Båt 2/status"
    assert every_station("status") == "catchsort/+/status"


@pytest.mark.parametrize(
    "full", ["catchsort//animal", "other/a/animal", "catchsort/a", "catchsort/%61/animal"]
)
def test_foreign_topics_have_no_station(full):
    assert split_topic(full) is None
