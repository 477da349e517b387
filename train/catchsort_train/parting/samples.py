"""Random crops of real and composed scenes, with what the network should say about each."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask, View
from catchsort.vision.segment.parting_network import ANIMAL_SIZE, GLANCE_SIDE, network_input
from catchsort_train.parting import photos
from catchsort_train.parting.drawn import draw_kind, noise
from catchsort_train.parting.photos import Scene
from catchsort_train.parting.scenes import compose, draw_surface

BATCH_PIXELS = 8 * GLANCE_SIDE**2
POOL = 500
"""Composed scenes in use at a time."""
CROPS_PER_SCENE = 12
"""Composing is slow, so a scene is used this often before it is replaced."""


class Sample(NamedTuple):
    pixels: Floats
    maps: Floats
    """As the network's, at half the picture's size, but with chances in place of logits."""
    known: Floats
    """How far each pixel of the maps is to be trusted, from 0 to 1."""
    several: float
    """Whether it shows more than one animal; 0.5 where that is not to be learnt."""


class Samples:
    def __init__(self, data: Path, held_back: tuple[str, ...], seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._real = photos.outlined_scenes(data, held_back)
        weights = np.array([float(scene.labels.max()) ** 0.7 for scene in self._real])
        self._chances = weights / weights.sum()
        self._boards = photos.board_scenes(data)
        self._crabs = photos.crab_photos(data)
        self._shrimp: dict[str, list[View]] = defaultdict(list)
        for scene in self._real + self._boards:
            self._shrimp[scene.name] += photos.whole_animals(scene)
        skins = (self._patch(middle=True) if self._rng.random() < 0.25 else None for _ in range(400))
        self._drawn = [draw_kind(self._rng, 6, skin) for skin in skins]
        self._composed = [self._compose() for _ in range(POOL)]

    def draw_batch(self) -> list[Sample]:
        """A few large crops; or as many pixels in close-ups, as a belt's blobs give."""
        side = self._rng.choice([GLANCE_SIDE, 96, 80, 64], p=[0.52, 0.26, 0.16, 0.06])
        return [self.draw(int(side)) for _ in range(BATCH_PIXELS // side**2)]

    def draw(self, side: int = GLANCE_SIDE) -> Sample:
        rng = self._rng
        pick = rng.random()
        if pick < 0.04 and side == GLANCE_SIDE:
            return self._crab()
        if pick < 0.06:
            scene = self._boards[rng.integers(len(self._boards))]
        elif pick < (0.53 if side == GLANCE_SIDE else 0.25):
            scene = self._real[rng.choice(len(self._real), p=self._chances)]
        else:
            index = rng.integers(POOL)
            if rng.integers(CROPS_PER_SCENE) == 0:
                self._composed[index] = self._compose()
            scene = self._composed[index]
        whole = side == GLANCE_SIDE and rng.random() < (0.65 if scene.labels.max() < 3 else 0.1)
        return self._crop(scene, side, whole=whole)

    def _compose(self) -> Scene:
        rng = self._rng
        ground = draw_surface(rng, self._patch(middle=False) if rng.random() < 0.15 else None)
        # The shrimp on boards are far more, and more varied, than those of any tray.
        shrimp = self._shrimp["board" if rng.random() < 0.4 else rng.choice(list(self._shrimp))]
        kind = self._drawn[rng.integers(len(self._drawn))] if rng.random() < 0.58 else shrimp
        pick = rng.random()
        if pick < 0.03:
            return ground
        if pick < 0.17:
            return compose(rng, ground, kind, rng.uniform(45, 170), lone=True)
        if pick < 0.24:
            return compose(rng, ground, kind, rng.uniform(45, 80))
        if pick < 0.42:
            ground = self._real[rng.integers(len(self._real))]
            ground = ground.scaled(min(1, 32 / ground.size))
            return compose(rng, ground, self._shrimp[ground.name], ground.size)
        if pick < 0.48:  # a mixed catch
            kind = [
                *shrimp[:4],
                *(view for index in rng.integers(len(self._drawn), size=2) for view in self._drawn[index]),
            ]
        return compose(rng, ground, kind, rng.uniform(26, 40))

    def _patch(self, *, middle: bool) -> Image:
        """A real texture: shell from the middle of a crab's photo, or gravel, wood or skin from a corner."""
        photo = np.rot90(self._crabs[self._rng.integers(len(self._crabs))], int(self._rng.integers(4)))
        return np.ascontiguousarray(photo[96:160, 96:160] if middle else photo[:72, :72])

    def _crab(self) -> Sample:
        """With no outline, all that is known is one large animal, in the middle and seldom in the corners."""
        rng = self._rng
        photo = np.rot90(self._crabs[rng.integers(len(self._crabs))], int(rng.integers(4)))
        top, left, bottom, right = rng.integers(1, 30, 4)
        image = cv2.resize(photo[top:-bottom, left:-right], (GLANCE_SIDE,) * 2, interpolation=cv2.INTER_AREA)
        radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, GLANCE_SIDE)] * 2))
        maps, _ = targets((radius < 0.5).astype(np.uint8), np.full(256, GLANCE_SIDE / 2))
        known = 0.3 * ((radius < 0.3) | (radius > 0.85))[::2, ::2]
        return Sample(network_input(self._relight(image)), maps, known, 0)

    def _crop(self, scene: Scene, side: int, *, whole: bool) -> Sample:
        """Either the whole scene, as a first glance sees it, or a part at about the network's best scale."""
        rng = self._rng
        scale = ANIMAL_SIZE / scene.size * np.exp(rng.normal(0.03, 0.22))
        if whole:
            scale = side / np.mean(scene.labels.shape) * rng.uniform(0.95, 1.3)
        while scale < 0.62:
            scene, scale = scene.halved, 2 * scale
        extent = np.array(scene.labels.shape[::-1])
        slack = np.maximum(extent - 0.9 * side / scale, 0.1 * extent)
        centre = extent / 2 + slack * rng.uniform(-0.5, 0.5, 2)
        if side < GLANCE_SIDE and len(on_animals := np.argwhere(scene.labels[::4, ::4])):
            centre = 4 * on_animals[rng.integers(len(on_animals)), ::-1]
        angle = 90 * rng.integers(4) + (
            0 if rng.random() < (0.75 if whole else 0.4) else rng.uniform(-45, 45)
        )
        stretch = np.exp(rng.normal(0, 0.11))
        turn = cv2.getRotationMatrix2D((0, 0), angle, scale)
        turn[:, :2] = turn[:, :2] @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch])
        turn[:, 2] = side / 2 - turn[:, :2] @ centre
        beyond = np.multiply(cv2.mean(scene.image[::16, ::16]), rng.choice([0, 0, 0.6, 1, 1, 1, 1.5]))
        image = cv2.warpAffine(scene.image, turn, (side, side), borderValue=beyond.tolist())
        labels = cv2.warpAffine(scene.labels, turn, (side, side), flags=cv2.INTER_NEAREST)
        outlined = not whole and rng.random() < (0.1 if side == GLANCE_SIDE else 0.85)
        blob = self._blob(labels) if outlined else None
        maps, areas = targets(labels, scene.sizes * scale)
        second, first = np.sort(areas[1:])[-2:]
        several = 1 if second > 0.35 * first else 0 if second <= 0.05 * first else 0.5
        if blob is not None or side != GLANCE_SIDE:
            several = 0.5
        pixels = network_input(self._relight(image), blob)
        # A whole photo, above all a nearly empty one, has another mean and contrast than a crop of it.
        pixels[:3] = pixels[:3] * np.exp(rng.normal(0.05, 0.25)) + rng.normal(0, 0.15, (3, 1, 1))
        return Sample(pixels, maps, np.ones_like(maps[0]), several)

    def _blob(self, labels: Image) -> Mask:
        """What a belt's segmenter would find: a rough outline. Animals outside it lose their labels."""
        rng = self._rng
        blob = cv2.GaussianBlur(np.sign(labels) * np.uint8(255), (0, 0), rng.uniform(0.6, 2))
        level = rng.uniform(50, 150) + 70 * rng.random() ** 2 * np.abs(noise(rng, labels.shape, 4))
        blob = (blob > level).astype(np.uint8)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(blob)
        if count > 2 and rng.random() < 0.6:
            blob = (pieces == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])).astype(np.uint8)
            labels *= cv2.dilate(blob, np.ones((3, 3), np.uint8))
        if rng.random() < 0.2:  # where an animal has the belt's colour
            blob[noise(rng, labels.shape, rng.uniform(3, 10)) > rng.uniform(0.6, 1.5)] = 0
        return blob * np.uint8(255)

    def _relight(self, image: Image) -> Image:
        """Other colours, another lamp and another camera."""
        rng = self._rng
        mix = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
        vivid = 0 if rng.random() < 0.1 else rng.uniform(0.5, 1.4)
        mix = (vivid * mix + (1 - vivid) / 3) * np.exp(rng.normal(0, 0.08, (3, 1)) + rng.normal(-0.15, 0.25))
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
        image = cv2.LUT(cv2.transform(image, mix), curve.astype(np.uint8))
        if rng.random() < 0.15:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
        elif rng.random() < 0.07:  # motion
            image = cv2.blur(image, rng.permutation([1, rng.choice([3, 3, 5])]).tolist())
        if rng.random() < 0.2:
            image = cv2.add(image, rng.integers(0, rng.integers(2, 14), image.shape, np.uint8))
        return image


def targets(labels: Image, sizes: Floats) -> tuple[Floats, Floats]:
    """The maps for a picture with these labels, and the area in view of each label."""
    kernel = np.ones((3, 3), np.uint8)
    inside = labels > 0
    highest, lowest = cv2.dilate(labels, kernel), cv2.erode(labels - np.uint8(1), kernel) + np.uint8(1)
    seam = highest != lowest
    depth = cv2.distanceTransform((inside & ~seam).astype(np.uint8), cv2.DIST_L2, 3)
    shrunk = cv2.resize(
        cv2.merge([inside.astype(np.float32), depth, cv2.dilate(seam.astype(np.float32), kernel)]),
        None,
        fx=0.5,
        fy=0.5,
        interpolation=cv2.INTER_AREA,
    )
    owner = np.where(inside, labels, highest)[::2, ::2].astype(np.intp)
    y, x = np.mgrid[: owner.shape[0], : owner.shape[1]]
    cover, depth, seams = shrunk.transpose(2, 0, 1)

    def mean(values: Floats) -> Floats:
        return np.asarray((np.bincount(owner.ravel(), (values * cover).ravel(), 256) / (areas + 1e-6))[owner])

    areas = np.bincount(owner.ravel(), cover.ravel(), 256)
    core = np.minimum(depth / (1.6 * mean(depth) + 1e-3), 1)
    to_centre = [(mean(axis) - axis) * 2 / ANIMAL_SIZE for axis in (x, y)]
    size = np.log(np.maximum(sizes, 4) / ANIMAL_SIZE)[owner]
    return np.array([cover, core, seams, *to_centre, size], np.float32), areas
