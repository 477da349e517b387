import cv2
import numpy as np
import pytest
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from catchsort.model.views import texture
from catchsort.model.views.texture import (
    FEATURES,
    infected_cluster,
    rayleigh_clahe,
    region_features,
    texture_features,
)


def grain(shape, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 1.5)
    return (128 + 20 * noise / noise.std()).astype(np.uint8)


@pytest.mark.parametrize("seed", range(3))
def test_features_match_scikit_image_and_scipy(seed):
    grey, region = grain((60, 90), seed), grain((60, 90), seed + 10) > 125
    # Level 256 stands for the pixels outside the region, and is then cut from the matrix.
    levels = np.where(region, grey.astype(np.uint16), 256)
    matrix = graycomatrix(levels, [1], [0], levels=257, symmetric=True)[:256, :256]
    values = grey[region].astype(float)
    expected = [
        values.mean(),
        values.std(),
        values.var(),
        stats.kurtosis(values),
        (values.mean() - stats.mode(values).mode) / values.std(),
        *(
            graycoprops(matrix, name).item()
            for name in ("contrast", "correlation", "ASM", "entropy", "homogeneity")
        ),
    ]
    np.testing.assert_allclose(region_features(grey, region), expected, rtol=1e-9)


def test_unclipped_equalization_gives_a_rayleigh_distribution(monkeypatch):
    monkeypatch.setattr(texture, "CLIP_LIMIT", 1)
    rayleigh, shares = stats.rayleigh(scale=texture.RAYLEIGH_ALPHA), np.linspace(0.1, 0.9, 5)
    found = np.quantile(rayleigh_clahe(grain((500, 1200))), shares) / 255
    np.testing.assert_allclose(found, rayleigh.ppf(shares * rayleigh.cdf(1)), atol=0.02)


def test_clipping_keeps_faint_noise_faint():
    faint = np.random.default_rng(0).integers(127, 130, (250, 600), np.uint8)
    assert np.ptp(rayleigh_clahe(faint)) < 8


def test_the_infected_cluster_is_the_lesion():
    lab = np.full((50, 120, 3), (200, 128, 128), np.uint8)
    lab[:20], lab[30:40, 10:30], lab[:, 110:] = (150, 128, 140), (60, 170, 150), (0, 0, 0)
    animal = np.ones((50, 120), bool)
    animal[:, 110:] = False
    np.testing.assert_array_equal(infected_cluster(lab, animal), lab[..., 0] == 60)


def test_the_belt_does_not_change_the_features():
    mask = np.zeros((100, 240), np.uint8)
    mask[20:80, 30:210] = 255
    found = []
    for belt in (0, 255):
        image = grain((100, 240, 3))
        image[:12] = belt
        found.append(texture_features(image, mask))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("image", [np.zeros((1, 1, 3), np.uint8), np.full((300, 40, 3), 255, np.uint8)])
@pytest.mark.parametrize("mask", [None, np.zeros((4, 4), np.uint8), np.eye(4, dtype=np.uint8) * 255])
def test_flat_pictures_give_finite_features(image, mask):
    assert np.isfinite(texture_features(image, mask)).sum() == len(FEATURES)
