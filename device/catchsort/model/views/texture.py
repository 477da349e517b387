"""The ten texture features of Ahmed, Aurpa and Azad's salmon paper (arXiv 2105.03934).

Training and the station share this code. A change to the values needs a new FRAMING_VERSION.
"""

import cv2
import numpy as np

from catchsort.core.types import Floats, Image

WIDTH, HEIGHT = 600, 250
FEATURES = (
    *("mean", "deviation", "variance", "kurtosis", "skewness"),
    *("contrast", "correlation", "energy", "entropy", "homogeneity"),
)
TILES = 8
CLIP_LIMIT = 0.01
RAYLEIGH_ALPHA = 0.4
"""MATLAB's default. The paper prints 0.04, which would leave every picture almost black."""
CLUSTERS = 3
CLUSTER_SAMPLES = 3000


def texture_features(image: Image, mask: Image | None = None) -> Floats:
    """`FEATURES` of the infected cluster. With a mask, only the animal's pixels are clustered."""
    if mask is not None and image.shape[0] > image.shape[1]:
        image, mask = cv2.transpose(image), cv2.transpose(mask)
    resized = cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    animal = None if mask is None else cv2.resize(mask, (WIDTH, HEIGHT)) > 127
    if animal is not None and animal.sum() > CLUSTERS:
        resized[~animal] = cv2.mean(resized, animal.view(np.uint8))[:3]  # or the belt would set the contrast
    else:
        animal = np.ones((HEIGHT, WIDTH), bool)
    enhanced = cv2.merge([rayleigh_clahe(channel) for channel in cv2.split(resized)])
    region = infected_cluster(cv2.cvtColor(enhanced, cv2.COLOR_BGR2Lab), animal)
    return region_features(cv2.cvtColor(enhanced, cv2.COLOR_BGR2GRAY), region)


def rayleigh_clahe(channel: Image) -> Image:
    """Contrast-limited adaptive equalization onto a Rayleigh distribution; OpenCV's is onto a uniform one."""
    rows, columns = (np.linspace(0, side, TILES + 1).astype(int) for side in channel.shape)
    counts = np.array(
        [
            cv2.calcHist(
                [channel[rows[y] : rows[y + 1], columns[x] : columns[x + 1]]], [0], None, [256], [0, 256]
            )
            for y in range(TILES)
            for x in range(TILES)
        ]
    ).reshape(TILES, TILES, 256)
    shares = np.minimum(counts / counts.sum(axis=2, keepdims=True), 1 / 256 + CLIP_LIMIT * 255 / 256)
    shares += (1 - shares.sum(axis=2, keepdims=True)).clip(min=0) / 256
    spread = 2 * RAYLEIGH_ALPHA**2
    tones = 255 * np.sqrt(-spread * np.log1p(np.expm1(-1 / spread) * shares.cumsum(axis=2)))
    # With the tiles' tones for one grey level side by side, one remap blends the four nearest tiles.
    table = tones.transpose(0, 2, 1).reshape(TILES, 256 * TILES).astype(np.float32)
    down, across = (
        np.clip((np.arange(side, dtype=np.float32) + 0.5) * TILES / side - 0.5, 0, TILES - 1)
        for side in channel.shape
    )
    places = channel * np.float32(TILES) + across, np.repeat(down[:, None], len(across), axis=1)
    return cv2.convertScaleAbs(cv2.remap(table, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def infected_cluster(lab: Image, animal: Image) -> Image:
    """The smallest k-means cluster of the animal's colours: lesions are the exception on a body."""
    inside = np.flatnonzero(animal)
    colours = lab.reshape(-1, 3).take(inside, axis=0).astype(np.float32)
    sample = colours[np.linspace(0, len(colours) - 1, CLUSTER_SAMPLES).astype(int)]
    # Starting from bands of lightness, not at random, gives the same answer on every machine.
    darkest, lightest = np.percentile(sample[:, 0], [1, 99])
    edges = np.linspace(darkest, lightest, CLUSTERS + 1)[1:-1]
    bands = np.digitize(sample[:, 0], edges).astype(np.int32)
    criteria = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 30, 0.1)
    centres = cv2.kmeans(sample, CLUSTERS, bands[:, None], criteria, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
    nearest = (colours @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    sizes = np.bincount(nearest)
    region = np.zeros(animal.size, bool)
    region[inside] = nearest == np.where(sizes > 0, sizes, np.inf).argmin()
    return region.reshape(animal.shape)


def region_features(grey: Image, region: Image) -> Floats:
    """`FEATURES` of a region. Co-occurrence is symmetric, over 256 levels, between horizontal neighbours."""
    values = grey[region].astype(np.float64)
    mean, variance = values.mean(), values.var()
    deviation = np.sqrt(variance)
    kurtosis = np.square(np.square(values - mean)).mean() / variance**2 - 3 if variance else 0
    skewness = (mean - np.bincount(grey[region]).argmax()) / deviation if variance else 0
    return np.array([mean, deviation, variance, kurtosis, skewness, *_co_occurrence(grey, region)])


def _co_occurrence(grey: Image, region: Image) -> tuple[float, ...]:
    both = region[:, :-1] & region[:, 1:]
    if not both.any():
        return 0, 1, 1, 0, 1  # as for one flat grey
    pairs = 256 * grey[:, :-1][both].astype(np.intp) + grey[:, 1:][both]
    matrix = np.bincount(pairs, minlength=256 * 256).reshape(256, 256)
    counts = (matrix + matrix.T).ravel()
    cells = np.flatnonzero(counts)
    (i, j), share = np.divmod(cells, 256), counts[cells] / counts.sum()
    mean = share @ i
    variance = share @ (i - mean) ** 2
    return (
        share @ (i - j) ** 2,
        share @ ((i - mean) * (j - mean)) / variance if variance > 1e-12 else 1,
        share @ share,
        -share @ np.log(share),
        share @ (1 / (1 + (i - j) ** 2)),
    )
