from types import SimpleNamespace

import cv2
import numpy as np

from catchsort.vision.sizes import Sizes
from catchsort.vision.splitting import Splitter

LARGE_MALE = """
127 18 124 18 121 16 115 17 113 20 114 24 113 30 93 50 91 49 92 48 91 46 90 47 91 49 88 52 86 52 82 42 81 45
83 49 83 52 80 54 72 43 71 44 77 54 75 56 68 48 67 49 73 57 71 60 59 50 52 51 45 47 33 47 27 45 22 45 17 48
18 49 29 50 32 52 23 56 17 54 16 55 22 59 32 57 46 57 52 54 59 55 67 62 60 71 60 73 56 76 57 79 61 81 59 83
60 84 61 83 60 82 63 80 72 80 73 79 77 80 77 93 76 95 72 97 66 103 63 110 55 120 55 125 56 126 58 122 64 116
66 117 65 122 60 130 61 131 68 126 68 123 78 105 78 99 77 98 80 95 82 91 83 92 85 89 85 78 84 76 88 73 91 76
95 85 96 83 91 74 91 72 93 70 95 70 98 73 104 76 105 75 107 77 108 76 107 75 106 76 100 72 96 67 99 66 106
70 108 69 100 65 99 62 106 57 114 49 122 35 131 28 132 22
"""


def test_a_large_male_is_not_cut_from_its_claws_to_its_waist():
    outline = np.array(LARGE_MALE.split(), np.int32).reshape(-1, 2)
    mask = cv2.fillPoly(np.zeros((146, 148), np.uint8), [outline], 255)
    sizes = Sizes()
    for animal, area in enumerate(np.geomspace(1000, 2400, 30)):
        sizes.add(animal, area, radius=9, notch=0.42, elongation=70)
    (body,) = Splitter(SimpleNamespace(mask=mask, zoom=1), sizes).bodies()
    assert body.clump
