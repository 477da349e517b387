import numpy as np
import pytest

from catchsort.vision.segment.parting import find_cores
from catchsort.vision.segment.parting_network import Maps
from catchsort_train.parting.drawn import draw_kind
from catchsort_train.parting.photos import HELD_BACK, scene_of
from catchsort_train.parting.samples import targets
from catchsort_train.parting.scenes import compose, draw_surface


@pytest.mark.parametrize("seed", range(6))
def test_what_the_network_is_taught_leads_back_to_the_animals(seed):
    rng = np.random.default_rng(seed)
    scene = compose(rng, draw_surface(rng), draw_kind(rng, 3), 30)
    maps, _ = targets(scene.labels, scene.sizes)
    cores = find_cores(Maps(*maps))
    owners = [np.bincount(scene.labels[::2, ::2][cores == n]).argmax() for n in range(1, cores.max() + 1)]
    assert len(set(owners)) == len(owners)
    assert len(set(np.flatnonzero(scene.sizes[1:] > 22) + 1) - set(owners)) <= 0.15 * len(owners)


def test_scenes_are_held_back_in_every_folder(shared_data):
    held = {
        path.parts[-3]
        for path in shared_data.glob("shrimp-outlines/*/images/*")
        if scene_of(path) in HELD_BACK
    }
    assert held == {"single", "multi", "trays"}
