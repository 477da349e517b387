import json
import math

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.core.types import View
from catchsort.data.photos import read_photo
from catchsort.model import DEMO_MODEL
from catchsort.simulator.drawn.crayfish import draw_crayfish
from catchsort.simulator.sprite import Sprite
from catchsort.vision.segment.parting import part
from catchsort.vision.tray import find_animals, holds_several

GRID = [(x, y) for y in (130, 360) for x in (130, 380, 630)]


def board(width=760, height=500, colour=(170, 150, 90)):
    noise = np.random.default_rng(0).normal(0, 2, (height, width, 1))
    return (np.array(colour) + noise).astype(np.uint8)


def crayfish_tray(places=GRID, sick=()):
    photo, rng = board(), np.random.default_rng(1)
    for index, place in enumerate(places):
        animal = draw_crayfish(rng, sick=index in sick, female=index % 2 == 0, length=140)
        Sprite.turned(animal, 50 * index, shadow=2).paint(photo, *place)
    return photo


def fish(length):
    """A spindle that is brightest along its back."""
    y, x = np.mgrid[-1 : 1 : length // 4 * 1j, -1 : 1 : length * 1j]
    height = np.clip(1 - x**2 - y**2, 0, 1)
    return View(
        (np.sqrt(height)[..., None] * (50, 60, 70) + 20).astype(np.uint8), (height > 0) * np.uint8(255)
    )


def fish_on_board(poses, length=120, **size):
    photo = board(**size)
    for x, y, degrees in poses:
        Sprite.turned(fish(length), degrees, shadow=0).paint(photo, x, y)
    return photo


@pytest.fixture
def count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, ["count", *map(str, arguments)])


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("scale", [0.5, 1, 4])
def test_each_animal_is_found_once_with_its_point_on_its_body(scale):
    animals = find_animals(cv2.resize(crayfish_tray(), None, fx=scale, fy=scale))
    nearest = [min(GRID, key=lambda place: math.dist(place, (a.x / scale, a.y / scale))) for a in animals]
    assert sorted(nearest) == sorted(GRID)
    for animal in animals:
        mask = animal.views[0].mask
        left, top, _, _ = cv2.boundingRect(mask)
        assert mask[top + animal.reach[1], left + animal.reach[0]] and animal.doubt is None


@pytest.mark.parametrize("size", [(760, 500), (1, 1), (3, 900), (900, 3)])
def test_an_empty_board_holds_nothing(size):
    assert find_animals(board(*size)) == []
    assert not holds_several(board(*size))


def test_an_animal_cut_off_by_the_edge_is_counted_and_doubted():
    animals = find_animals(fish_on_board([(25, 100, 0), (300, 250, 20), (500, 400, 70)]))
    assert [animal.doubt for animal in animals] == ["partly seen", None, None]


def test_a_tray_holds_several_and_a_lone_animal_does_not():
    assert holds_several(crayfish_tray())
    assert not holds_several(crayfish_tray(GRID[:1])[:260, :260])


@pytest.mark.parametrize(
    "poses",
    [
        [(130, 90, 20)],
        [(125, 76, 0), (135, 103, 0)],
        [(75, 90, 5), (183, 92, -5)],
        [(125, 65, 0), (135, 92, 0), (120, 119, 0)],
    ],
    ids=["alone", "side by side", "head to tail", "three"],
)
@pytest.mark.parametrize("area", [2800, None])
def test_a_blob_is_shared_out_among_its_animals(poses, area):
    image = fish_on_board(poses, width=260, height=180)
    blob = (image[..., 0] < 120) * np.uint8(255)
    masks = part(image, blob, area)
    assert len(masks) == len(poses)
    assert np.array_equal(np.sum(masks, axis=0), blob)
    assert all(sum(mask[y, x] > 0 for x, y, _ in poses) == 1 for mask in masks)


def test_count_measures_in_the_files_own_pixels_however_large_it_is(count):
    photo = fish_on_board([(150, 100, 0), (400, 250, 30), (600, 400, 80)])
    cv2.imwrite("small.jpg", photo)
    cv2.imwrite("large.jpg", cv2.resize(photo, None, fx=6, fy=6))
    small = records(count("small.jpg", "--mm-per-px", 1.2, "--json"))
    large = records(count("large.jpg", "--mm-per-px", 0.2, "--json"))
    assert [animal["length_mm"] for animal in small + large] == pytest.approx([144] * 6, rel=0.05)
    assert [animal["x"] for animal in large] == pytest.approx([900, 2400, 3600], abs=30)
    assert "lane" not in small[0]


def test_count_judges_each_animal_and_draws_its_lane(count):
    cv2.imwrite("tray.png", crayfish_tray(sick={1}))
    animals = records(count("tray.png", "--model", DEMO_MODEL, "--json"))
    (sick,) = [animal for animal in animals if animal["lane"] == "reject"]
    assert len(animals) == 6 and math.dist((sick["x"], sick["y"]), GRID[1]) < 30
    picture = cv2.resize(cv2.imread(sick["picture"]), (760, 500))
    red = np.argwhere((picture[..., 2] > 235) & (picture[..., 1] < 80))
    assert math.dist(np.median(red, axis=0)[::-1], GRID[1]) < 40


def test_count_goes_on_past_a_bad_file_and_never_counts_its_own_pictures(count, tmp_path):
    cv2.imwrite("a.jpg", crayfish_tray())
    cv2.imwrite("empty.jpg", board())
    (tmp_path / "broken.jpg").write_text("not a photo")
    for result in (count("."), count(".", "a.jpg")):
        assert result.exit_code == 1 and "broken.jpg: not a" in result.stderr
        assert "empty.jpg: 0 animals" in result.stdout and "6 animals in 2 photos" in result.stdout


def test_the_count_is_given_even_if_its_picture_cannot_be_saved(count):
    cv2.imwrite("a.jpg", crayfish_tray())
    result = count("a.jpg", "--out", "a.jpg")
    assert result.exit_code == 1 and "6 animals" in result.stdout and "not saved" in result.stderr


def test_real_trays_that_the_network_never_saw(shared_data):
    folder = shared_data / "shrimp-outlines/trays"
    true = miscount = 0
    for path in sorted(folder.glob("images/blue-*.jpg"))[::4]:
        outlines = len((folder / "labels" / f"{path.stem}.txt").read_text().splitlines())
        true, miscount = true + outlines, miscount + abs(len(find_animals(read_photo(path))) - outlines)
        assert holds_several(read_photo(path))
    assert true > 50 and miscount <= 0.05 * true


def test_real_lone_animals_are_not_taken_for_several(shared_data):
    photos = (
        sorted(shared_data.glob("shrimp/*/*.jpg"))[1::30] + sorted(shared_data.glob("crabs/*/*/*.jpg"))[::15]
    )
    assert len(photos) > 40
    assert [path.name for path in photos if holds_several(read_photo(path, at_least=256))] == []
