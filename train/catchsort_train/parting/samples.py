"""Random crops of real and composed scenes, with what the network should say about each."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from catchsort.core.types import Floats, Image, Mask, View
from catchsort.vision.segment.parting_network import ANIMAL_SIZE, GLANCE_SIDE, network_input
from catchsort_train.parting import photos
from catchsort_train.parting.drawn import draw_kind
from catchsort_train.parting.photos import Scene
from catchsort_train.parting.scenes import compose, draw_surface

SIDE = GLANCE_SIDE
POOL = 500
"""Composed scenes in use at a time."""
CROPS_PER_SCENE = 16
"""A composed scene costs as much as a step on two crops, so it is used this often before it is replaced."""


class Sample(NamedTuple):
    pixels: Floats
    maps: Floats
    """As the network's, at half the picture's size, but with chances in place of logits."""
    outlined: float
    """0 where only `several` is known."""
    several: float
    """Whether it shows more than one animal; 0.5 where a second one is barely in view."""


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
        self._drawn = [draw_kind(self._rng, 6) for _ in range(250)]
        self._composed = [self._compose() for _ in range(POOL)]

    def draw(self) -> Sample:
        rng = self._rng
        pick = rng.random()
        if pick < 0.03:
            return self._crab()
        if pick < 0.06:
            scene = self._boards[rng.integers(len(self._boards))]
        elif pick < 0.48:
            scene = self._real[rng.choice(len(self._real), p=self._chances)]
        else:
            index = rng.integers(POOL)
            if rng.integers(CROPS_PER_SCENE) == 0:
                self._composed[index] = self._compose()
            scene = self._composed[index]
        return self._crop(scene, whole=rng.random() < (0.6 if scene.labels.max() < 3 else 0.12))

    def _compose(self) -> Scene:
        rng = self._rng
        ground, size = draw_surface(rng), rng.uniform(26, 40) if rng.random() < 0.85 else rng.uniform(50, 95)
        source = list(self._shrimp)[rng.integers(len(self._shrimp))]
        if rng.random() < 0.3:
            ground = self._real[rng.integers(len(self._real))]
            ground = ground.scaled(min(1, 32 / ground.size))
            size, source = ground.size, ground.name
        elif rng.random() < 0.55:
            return compose(rng, ground, self._drawn[rng.integers(len(self._drawn))], size)
        return compose(rng, ground, self._shrimp[source], size)

    def _crab(self) -> Sample:
        rng = self._rng
        photo = np.rot90(self._crabs[rng.integers(len(self._crabs))], int(rng.integers(4)))
        top, left, bottom, right = rng.integers(1, 24, 4)
        image = cv2.resize(photo[top:-bottom, left:-right], (SIDE, SIDE))
        return Sample(
            network_input(self._relight(image)), np.zeros((6, SIDE // 2, SIDE // 2), np.float32), 0, 0
        )

    def _crop(self, scene: Scene, *, whole: bool) -> Sample:
        """Either the whole scene, as a first glance sees it, or a part at about the network's best scale."""
        rng = self._rng
        scale = ANIMAL_SIZE / scene.size * np.exp(rng.normal(0, 0.2))
        if whole:
            scale = SIDE / np.mean(scene.labels.shape) * rng.uniform(0.95, 1.3)
        while scale < 0.62:
            scene, scale = scene.halved, 2 * scale
        extent = np.array(scene.labels.shape[::-1])
        slack = np.maximum(extent - 0.9 * SIDE / scale, 0.1 * extent)
        centre = extent / 2 + slack * rng.uniform(-0.5, 0.5, 2)
        angle = 90 * rng.integers(4) + (0 if whole or rng.random() < 0.4 else rng.uniform(-45, 45))
        stretch = np.exp(rng.normal(0, 0.11))
        turn = cv2.getRotationMatrix2D((0, 0), angle, scale)
        turn[:, :2] = turn[:, :2] @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch])
        turn[:, 2] = SIDE / 2 - turn[:, :2] @ centre
        beyond = np.median(scene.image[::16, ::16], axis=(0, 1)) * rng.choice([0, 0.7, 1, 1, 1, 1])
        image = cv2.warpAffine(scene.image, turn, (SIDE, SIDE), borderValue=beyond.tolist())
        labels = cv2.warpAffine(scene.labels, turn, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
        blob = None
        if not whole and rng.random() < 0.2:
            blob = self._blob(labels)
        maps, areas = _targets(labels, scene.sizes * scale)
        second, first = np.sort(areas[1:])[-2:]
        several = 1 if second > 0.35 * first else 0 if second <= 0.05 * first else 0.5
        return Sample(network_input(self._relight(image), blob), maps, 1, several if blob is None else 0.5)

    def _blob(self, labels: Image) -> Mask:
        """What a belt's segmenter would find: a rough outline. Animals outside it lose their labels."""
        rng = self._rng
        blob = cv2.GaussianBlur(np.sign(labels) * np.uint8(255), (0, 0), rng.uniform(0.6, 2))
        blob = (blob > rng.uniform(50, 150)).astype(np.uint8)
        count, pieces, stats, _ = cv2.connectedComponentsWithStats(blob)
        if count > 2 and rng.random() < 0.6:
            blob = (pieces == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])).astype(np.uint8)
            labels *= cv2.dilate(blob, np.ones((3, 3), np.uint8))
        return blob * np.uint8(255)

    def _relight(self, image: Image) -> Image:
        """Other colours, another lamp and another camera."""
        rng = self._rng
        mix = np.eye(3)[rng.permutation(3)] if rng.random() < 0.3 else np.eye(3)
        vivid = 0 if rng.random() < 0.1 else rng.uniform(0.5, 1.4)
        mix = (vivid * mix + (1 - vivid) / 3) * np.exp(rng.normal(0, 0.08, (3, 1)) + rng.normal(-0.15, 0.25))
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25))
        image = cv2.LUT(cv2.transform(image, mix), curve.astype(np.uint8))
        if rng.random() < 0.25:
            image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2))
        if rng.random() < 0.2:
            image = cv2.add(image, rng.integers(0, rng.integers(2, 14), image.shape, np.uint8))
        return image


def _targets(labels: Image, sizes: Floats) -> tuple[Floats, Floats]:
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
