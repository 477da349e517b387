"""How well `count` finds the animals in photos: `python -m benchmarks.trays ../shared/data [PART...]`."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from catchsort.core.animal import Animal
from catchsort.core.types import Floats, Image, View
from catchsort.data.photos import find_photos, read_photo
from catchsort.trays import measure_found
from catchsort.vision.measure.size import measure_view
from catchsort.vision.segment.parting import part
from catchsort.vision.tray import find_animals, holds_several
from catchsort_train.parting.photos import HELD_BACK, Scene, read_outlined, scene_of

COPIES: dict[str, Callable[[Scene], Scene]] = {
    "as taken": lambda scene: scene,
    "flipped and turned": lambda scene: Scene(cv2.transpose(scene.image), cv2.transpose(scene.labels)),
    "dimmed to 40%": lambda scene: Scene(cv2.convertScaleAbs(scene.image, alpha=0.4), scene.labels),
    "shrunk to 40%": lambda scene: scene.scaled(0.4),
    "grey": lambda scene: Scene(cv2.transform(scene.image, np.full((3, 3), 1 / 3)), scene.labels),
}


def trays(data: Path) -> None:
    """A find is right if it shares half of its union with an outline."""
    print("scene | copy | photos | outlines | found | miscount | precision | recall | on the animal")
    paths = sorted(data.glob("shrimp-outlines/trays/images/*.jpg"))
    rows: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(6))
    for path in paths:
        scene, held_back = read_outlined(path), scene_of(path) in HELD_BACK
        for name, copy in COPIES.items() if held_back else list(COPIES.items())[:1]:
            figures = _figures(copy(scene))
            rows["all held back" if held_back else "all seen", name] += figures
            if name == "as taken":
                rows[scene.name, "held back" if held_back else "seen"] += figures
    for (scene_name, name), (photos, true, found, miscount, right, hit) in sorted(rows.items()):
        shares = " | ".join(f"{x:.1%}" for x in (miscount / true, right / found, right / true, hit / found))
        print(f"{scene_name} | {name} | {photos:.0f} | {true:.0f} | {found:.0f} | {shares}")


def sizes(data: Path) -> None:
    """Against the same measurements of the drawn outlines, on the scenes held back."""
    errors, total = [], 0
    for scene in _held_back(data):
        for animal in find_animals(scene.image):
            total += 1
            size, outline = measure_found(animal, 1), scene.labels == np.argmax(_overlaps(scene, animal)) + 1
            true = measure_view(View(scene.image, outline * np.uint8(255)), 1)
            if size.length_mm and true.length_mm:
                errors.append([getattr(size, n) / getattr(true, n) - 1 for n in ("length_mm", "area_mm2")])
    print(f"{len(errors)} of {total} measured")
    for name, error in zip(("length", "area"), np.transpose(errors), strict=True):
        half, most = np.quantile(abs(error), [0.5, 0.9])
        print(f"{name}: bias {np.median(error):+.1%}, half within {half:.1%}, nine in ten within {most:.1%}")


def blobs(data: Path) -> None:
    """`part` on the blobs that the outlines of the scenes held back make, as on a belt."""
    results = defaultdict(list)
    for scene in _held_back(data):
        scene = scene.scaled(40 / scene.size)
        count, pieces, boxes, _ = cv2.connectedComponentsWithStats(np.sign(scene.labels))
        for piece, (x, y, width, height, _) in zip(range(1, count), boxes[1:], strict=True):
            box = np.s_[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4]
            blob = pieces[box] == piece
            if true := int(np.sum(np.bincount(scene.labels[box][blob]) > 400)):
                found = len(part(scene.image[box], blob * np.uint8(255), 40**2))
                results[min(true, 3)].append(found == true)
    for true, right in sorted(results.items()):
        print(f"blobs of {true}{' or more' * (true == 3)}: {sum(right)} of {len(right)} exact")


def several(data: Path) -> None:
    """How many photos `classify` takes to hold several animals."""
    sets = {name: find_photos(data / name) for name in ("shrimp", "shrimp-weight", "species", "fish/Test")}
    sets["crabs held back"] = [p for crab in sorted(data.glob("crabs/*/*/"))[::3] for p in find_photos(crab)]
    for name, paths in sets.items():
        print(
            f"{name}: {sum(holds_several(read_photo(path, at_least=512)) for path in paths)} of {len(paths)}"
        )
    flagged = [holds_several(scene.image) for scene in _held_back(data) if scene.labels.max() > 1]
    print(f"trays held back: {sum(flagged)} of {len(flagged)}")


def trout(data: Path) -> None:
    """Frames of a chute, taken as photos. Their authors often left a fish at the edge without a box."""
    true = miscount = 0
    for path in find_photos(data / "live-fish/trout-boxes/images"):
        boxes = len((path.parents[1] / "labels" / f"{path.stem}.txt").read_text().splitlines())
        true, miscount = true + boxes, miscount + abs(len(find_animals(read_photo(path))) - boxes)
    print(f"trout: miscount {miscount / true:.1%} of {true}")


def speed(data: Path) -> None:
    """One tray, and many copies of it side by side."""
    photo = read_photo(data / "shrimp-outlines/trays/images/white-02.jpg")
    find_animals(photo)
    for copies in (1, 3, 5):
        tiled, start = np.tile(photo, (copies, copies, 1)), time.process_time()
        found = len(find_animals(tiled))
        print(f"{found} of {29 * copies**2} animals in {time.process_time() - start:.2f} s of CPU")


def _held_back(data: Path) -> list[Scene]:
    paths = sorted(data.glob("shrimp-outlines/trays/images/*.jpg"))
    return [read_outlined(path) for path in paths if scene_of(path) in HELD_BACK]


def _overlaps(scene: Scene, animal: Animal) -> Floats:
    """Its intersection over union with each outline."""
    x, y, width, height = cv2.boundingRect(animal.views[0].mask)
    mask: Image = animal.views[0].mask[y : y + height, x : x + width] > 0
    left, top = animal.x - int(animal.reach[0]), animal.y - int(animal.reach[1])
    shared = np.bincount(scene.labels[top:, left:][:height, :width][mask], minlength=256)
    return (shared / (scene.sizes**2 + mask.sum() - shared))[1:]


def _figures(scene: Scene) -> list[int]:
    animals, true = find_animals(scene.image), np.count_nonzero(scene.sizes[1:])
    right = sum(_overlaps(scene, animal).max() > 0.5 for animal in animals)
    hit = len({scene.labels[animal.y, animal.x] for animal in animals} - {0})
    return [1, true, len(animals), abs(len(animals) - true), right, hit]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {
        measurement.__name__: measurement for measurement in (trays, sizes, blobs, several, trout, speed)
    }
    for part_name in sys.argv[2:] or parts:
        parts[part_name](Path(sys.argv[1]))
