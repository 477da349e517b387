"""Finds photos that may show one animal, though their ids differ.

A station gives each passage a new id, and people send the same few animals round again. A model that is
tried on an animal that it has met seems surer than it is, and its pass threshold lets too many sick through.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from catchsort.core.pictures import shrink
from catchsort.core.types import Floats, View
from catchsort_train.data.splits import FOLDS

MOST_ALIKE = 12
"""Photos in one group. A small class has smaller groups, so that each fold gets two of them."""
MOST_PHOTOS = 5000
"""Every pair is compared. A larger set spans many lots, which a few repeated animals cannot sway."""
SIDE = 128
PERCENTILES = (3, 15, 50, 85, 97)


def with_lookalikes(groups: Floats, health: Floats, views: Sequence[View]) -> Floats:
    """The groups, with lone photos joined that are more alike than a sick and a healthy animal usually are.

    Where most photos share an id with another, someone has told the animals apart, and is believed.
    """
    lone = np.flatnonzero((np.bincount(groups)[groups] == 1) & (health >= 0))
    sick = health[lone] == 1
    if not len(groups) / 2 < len(lone) <= MOST_PHOTOS or sick.all() or not sick.any():
        return groups
    looks = np.array([_appearance(views[index]) for index in lone.tolist()])
    looks = (looks - looks.mean(axis=0)) / (looks.std(axis=0) + 1e-3)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    apart = cdist(looks[sick], looks[~sick], "sqeuclidean")
    limit = np.median(np.concatenate([apart.min(axis=0), apart.min(axis=1)]))
    joined = groups.copy()
    for own in (sick, ~sick):
        if (most := min(MOST_ALIKE, own.sum() // (2 * FOLDS))) > 1:
            tree = linkage(looks[own], "average", "sqeuclidean")
            too_wide = (tree[:, 2] > limit) | (tree[:, 3] > most)
            joined[lone[own]] = joined.max() + fcluster(tree, 0, "monocrit", monocrit=too_wide.astype(float))
    return np.asarray(np.unique(joined, return_inverse=True)[1])


def _appearance(view: View) -> Floats:
    """The spread of the animal's colours, and of its fine and coarse detail. No pose changes them much."""
    image = shrink(view.image, SIDE)
    inside = np.ones(image.shape[:2], bool)
    if view.mask is not None:
        body = cv2.erode(cv2.resize(view.mask, image.shape[1::-1]), np.ones((3, 3), np.uint8)) > 127
        inside = body if body.any() else inside
    colours = cv2.cvtColor(image / np.float32(255), cv2.COLOR_BGR2Lab)
    planes = [colours, *(colours - cv2.GaussianBlur(colours, (0, 0), sigma) for sigma in (1, 3))]
    return np.asarray(np.percentile(np.hstack([plane[inside] for plane in planes]), PERCENTILES, 0).ravel())
