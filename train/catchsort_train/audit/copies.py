"""Finds the photos that are copies of one another, though flipped, turned, cropped or brightened.

An index of local features proposes a few candidates for each photo, so the work grows with the number of
photos rather than of pairs. A candidate counts only if one photo, laid over the other, looks the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from catchsort.core.system.threads import map_in_threads
from catchsort.core.types import Floats, Image
from catchsort_train.audit.fingerprints import MIRROR, Fingerprint

INDEX_DIMENSIONS = 32
NEIGHBOURS = 12
MIN_VOTES = 0.5
MAX_FAILURES = 3
MIN_MATCHES = 6
MIN_OVERLAP = 0.25
MIN_LIKENESS = 0.8
MAX_CHANGED = 0.04
MAX_CHANGED_IN_PLACE = 0.002


def group_copies(prints: Mapping[Path, Fingerprint]) -> list[list[Path]]:
    """The groups of two or more photos that come from one."""
    identical = defaultdict(list)
    for path, fingerprint in prints.items():
        identical[fingerprint.digest].append(path)
    files = list(identical.values())
    distinct = [prints[paths[0]] for paths in files]
    sources = DisjointSet(range(len(distinct)))
    refused: set[tuple[int, int, bool]] = set()
    for own, candidates in _candidates(distinct):
        failures = 0
        for other, mirrored in candidates:
            pair = min(own, other), max(own, other), mirrored
            if sources.connected(own, other):
                continue
            if pair not in refused and _is_copy(distinct[own], distinct[other], mirrored):
                sources.merge(own, other)
                continue
            refused.add(pair)
            if (failures := failures + 1) == MAX_FAILURES:
                break
    groups = (sorted(path for index in subset for path in files[index]) for subset in sources.subsets())
    return sorted(group for group in groups if len(group) > 1)


def _candidates(prints: Sequence[Fingerprint]) -> Iterator[tuple[int, list[tuple[int, bool]]]]:
    """For each photo, those whose features lie near its own or its mirror image's, likeliest first."""
    owners = np.repeat(np.arange(len(prints)), [len(photo.points) for photo in prints])
    if len(owners) <= max(NEIGHBOURS, INDEX_DIMENSIONS):
        return
    sample = np.concatenate([photo.descriptors for photo in prints[:: 1 + len(prints) // 500]])
    axes = np.linalg.eigh(np.cov(np.vstack([sample, np.eye(128)]).T))[1][:, -INDEX_DIMENSIONS:]
    axes = axes.astype(np.float32)
    features = np.concatenate([photo.descriptors @ axes for photo in prints])
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(features, {"algorithm": 1, "trees": 4})  # randomized k-d trees

    def search(own: int) -> list[tuple[int, bool]]:
        photo = prints[own]
        if len(photo.points) < MIN_MATCHES:
            return []
        queries = np.vstack([photo.descriptors, photo.descriptors[:, MIRROR]]) @ axes
        nearest, squares = index.knnSearch(queries, NEIGHBOURS, params={"checks": 32})
        # A neighbour counts by how much nearer it is than the last, which stands for chance.
        weights = 1 - squares / (squares[:, -1:] + 1)
        keys = 2 * owners[nearest] + (np.arange(len(queries)) >= len(photo.points))[:, None]
        others = owners[nearest] != own
        found, inverse, counts = np.unique(keys[others], return_inverse=True, return_counts=True)
        votes = np.bincount(inverse, weights[others] ** 2) * (counts > 1)
        ranked = found[np.argsort(-votes, kind="stable")[: (votes > MIN_VOTES).sum()]]
        return [(key // 2, bool(key % 2)) for key in ranked.tolist()]

    yield from enumerate(map_in_threads(search, range(len(prints)), "Looking for copies"))


def _is_copy(first: Fingerprint, second: Fingerprint, mirrored: bool) -> bool:
    transform = _alignment(first, second, mirrored)
    if transform is None or not _same_subject(first.grey, second.grey, transform):
        return False
    likeness, changed = _compare_overlaid(first.grey, second.grey, transform)
    # A fixed camera shows every animal on the same background, so in place any change is a different photo.
    in_place = np.abs(transform[:, :2] - np.rint(transform[:, :2])).max() < 0.02
    return likeness >= MIN_LIKENESS and changed <= (MAX_CHANGED_IN_PLACE if in_place else MAX_CHANGED)


def _alignment(first: Fingerprint, second: Fingerprint, mirrored: bool) -> Floats | None:
    """The affine map from the second photo onto the first, if enough features agree on a plausible one."""
    theirs = second.descriptors[:, MIRROR] if mirrored else second.descriptors
    similarity = first.descriptors.astype(np.float32) @ theirs.T.astype(np.float32) / 512**2
    partner = similarity.argmax(axis=1)
    mutual = similarity.argmax(axis=0)[partner] == np.arange(len(partner))
    good = mutual & (similarity.max(axis=1) > 0.88)
    if good.sum() < MIN_MATCHES:
        return None
    transform, inliers = cv2.estimateAffine2D(
        second.points[partner[good]], first.points[good], ransacReprojThreshold=2, maxIters=300
    )
    if transform is None or inliers.sum() < MIN_MATCHES or not np.isfinite(transform).all():
        return None
    most, least = np.linalg.svd(transform[:, :2], compute_uv=False)
    return transform if least > 1 / 3 and most < min(3, 2 * least) else None


def _same_subject(first: Image, second: Image, transform: Floats) -> bool:
    """Whether one photo holds the other's centre. Neighbours on a belt share only the edges of theirs."""
    first_size, second_size = np.array(first.shape[::-1]), np.array(second.shape[::-1])
    in_first = transform @ (*second_size / 2, 1) / first_size
    in_second = cv2.invertAffineTransform(transform) @ (*first_size / 2, 1) / second_size
    return any(np.abs(place - 0.5).max() < 0.45 for place in (in_first, in_second))


def _compare_overlaid(first: Image, second: Image, transform: Floats) -> tuple[float, float]:
    """How alike the detail is where two photos overlap, and the share of that detail that plainly differs.

    The second figure tells two animals on one belt from two copies of one photo.
    """
    if abs(np.linalg.det(transform[:, :2])) > 1:  # compare at the coarser scale
        first, second, transform = second, first, cv2.invertAffineTransform(transform)
    size = first.shape[::-1]
    overlaid = cv2.warpAffine(second, transform, size, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones_like(second), transform, size, flags=cv2.INTER_NEAREST)
    overlap = cv2.erode(covered, np.ones((5, 5), np.uint8)) > 0
    if overlap.mean() < MIN_OVERLAP * min(1, abs(np.linalg.det(transform[:, :2]))):
        return 0, 1
    # Brightening burns out highlights, so only the tones that both photos hold are compared.
    ours, theirs = first.astype(np.float32), overlaid.astype(np.float32)
    burnt = max((ours[overlap] >= 250).mean(), (theirs[overlap] >= 250).mean())
    ours, theirs = (_detail(image, overlap, min(burnt, 0.6)) for image in (ours, theirs))
    shared, energy = (cv2.blur(product, (9, 9)) for product in (2 * ours * theirs, ours**2 + theirs**2))
    detailed = overlap & (energy > 0.3)
    if not detailed.any():
        return 0, 1
    return float((ours * theirs)[overlap].mean()), float((shared < 0.4 * energy)[detailed].mean())


def _detail(image: Floats, overlap: Image, burnt: float) -> Floats:
    image = np.minimum(image, np.float32(np.quantile(image[overlap], 1 - burnt)))
    detail: Floats = cv2.GaussianBlur(image, (0, 0), 1) - cv2.GaussianBlur(image, (0, 0), 3)
    return detail / np.float32(np.sqrt(np.mean(detail[overlap] ** 2)) + 1e-3)
