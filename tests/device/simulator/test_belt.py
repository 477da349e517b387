import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from catchsort.cameras.video import read_video
from catchsort.cli import main
from catchsort.core.animal import Animal
from catchsort.simulator.belt import Belt
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort.simulator.scene import Scene
from catchsort.simulator.scoring import score
from tests.support.belts import small_belt

SMALL = ["--width", "320", "--height", "180", "--per-hour", "20000"]


def simulate(folder, *options):
    result = CliRunner().invoke(
        main, ["simulate", "--out", str(folder / "belt.mp4"), *SMALL, *map(str, options)]
    )
    truth = folder / "belt.truth.jsonl"
    return result, [json.loads(line) for line in truth.read_text().splitlines()] if truth.exists() else None


@pytest.mark.parametrize("direction", ["left", "right", "up", "down"])
def test_the_truth_says_where_each_animal_is(direction):
    belt = small_belt(animals=4, direction=direction, colour="00ff00", surface="flat", fps=60, speed=300)
    green = [frame.image[..., 1].copy() for frame in belt]
    assert len(belt.truth) == 4
    assert all(
        green[animal.frame][animal.y - 4 : animal.y + 5, animal.x - 4 : animal.x + 5].min() < 170
        for animal in belt.truth
    )


def test_a_seed_fixes_the_belt():
    def render(seed):
        return [int(frame.image.sum()) for frame in small_belt(animals=2, seed=seed, hazards=("crawling",))]

    assert render(1) == render(1) != render(2)


def test_sex_and_health_show():
    def draw(**traits):
        return draw_crayfish(
            np.random.default_rng(0), length=160, **{"sick": False, "female": False, **traits}
        )

    assert draw().mask.shape[1] > draw(female=True).mask.shape[1] + 10
    assert np.count_nonzero(cv2.absdiff(draw().image, draw(sick=True).image).max(axis=2) > 40) > 80


def test_a_miss_and_an_extra_do_not_cancel():
    belt = small_belt(animals=2)
    list(belt)
    first = belt.truth[0]
    seen = Animal(first.frame, first.time, first.x, first.y, 0, 0, ())
    result = score(belt, [seen, seen])
    assert (len(result.pairs), result.missed, len(result.extra)) == (1, belt.truth[1:], 1)


def test_simulate_writes_a_video_and_its_truth(tmp_path):
    result, truth = simulate(tmp_path, "--animals", 5, "--json")
    assert json.loads(result.stdout)["frames"] == len(list(read_video(tmp_path / "belt.mp4")))
    assert len(truth) == 5
    assert {"health", "sex", "frame", "x", "y", "length_px"} <= truth[0].keys()


def test_each_photo_rides_once_and_a_broken_one_is_named(tmp_path, caplog):
    for number in range(4):
        folder = tmp_path / "set" / ("sick" if number % 2 else "healthy")
        folder.mkdir(parents=True, exist_ok=True)
        photo = np.full((200, 300, 3), (200, 130, 40), np.uint8)
        cv2.imwrite(
            str(folder / f"{number}.png"),
            cv2.ellipse(photo, (150, 100), (80, 20 + number), 0, 0, 360, (30, 60, 150), -1),
        )
    (folder / "broken.png").write_bytes((folder / "3.png").read_bytes()[:300])
    result, truth = simulate(tmp_path, "--photos", tmp_path / "set")
    assert sorted((line["file"][-5:], line["health"]) for line in truth) == [
        ("0.png", "healthy"),
        ("1.png", "sick"),
        ("2.png", "healthy"),
        ("3.png", "sick"),
    ]
    assert result.exit_code == 1
    assert "broken.png" in caplog.text + result.output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--colour", "mauve"], "mauve"),
        (["--width", 321], "even"),
        (["--length", 500], "length"),
        (["--speed", 9000], "fps"),
    ],
)
def test_an_impossible_belt_is_refused_in_one_line(tmp_path, options, cause):
    result, truth = simulate(tmp_path, *options)
    assert (result.exit_code, truth) == (1, None)
    assert cause in result.output
    assert len(result.output.splitlines()) == 1


@pytest.mark.parametrize("direction", ["left", "right", "up", "down"])
def test_true_boxes_and_travel_are_those_of_the_picture(direction):
    belt = Belt(Scene(animals=1, width=320, height=240, direction=direction, colour="00c000", surface="flat"))
    frames = [(frame, belt.boxes, belt.travel) for frame in belt]
    (animal,) = belt.truth
    frame, (box,), travel = frames[animal.frame]
    drawn = cv2.boundingRect((frame.image[..., 2] > 25).astype(np.uint8))
    assert box == pytest.approx(drawn, abs=6)
    assert animal.box == pytest.approx(box, abs=belt.scene.belt_speed / 30 + 1)
    assert belt.travel_at(frame.time) == pytest.approx(travel)
    assert belt.travel_at(100) == pytest.approx(100 * belt.scene.belt_speed)
