"""The loop that a new user goes through: a station's photos train the model that it then runs."""

import numpy as np

import catchsort
from catchsort.cameras.video import read_video
from catchsort.model import DEMO_MODEL
from catchsort.model.views.stored_view import encode_view
from catchsort.simulator.belt import Belt
from catchsort.simulator.recording import record
from catchsort.simulator.scene import Scene
from catchsort.vision.counter import count
from catchsort_train.study import Study


def test_training_and_classify_see_what_the_station_saw_on_a_grey_belt(tmp_path):
    scene = Scene(
        animals=8, per_hour=30_000, width=640, height=360, length=110, colour="grey", sick_share=0.5
    )
    record(Belt(scene), video := tmp_path / "belt.mp4")
    live = [event.health_p for event in catchsort.replay(video, DEMO_MODEL)]
    photos = []
    for number, animal in enumerate(count(read_video(video), views=1)):
        photos.append(tmp_path / "week" / ("healthy", "sick")[number % 2] / f"{number}.jpg")
        photos[-1].parent.mkdir(parents=True, exist_ok=True)
        photos[-1].write_bytes(encode_view(animal.views[0]))
    classifier = catchsort.Classifier(DEMO_MODEL)
    assert len(live) == 8 and [classifier.classify(photo)["health"].probability for photo in photos] == live
    data, _ = Study([tmp_path / "week"]).prepare("fast")
    trained_on = classifier.model.predict(data.cases.rows(data.input)).probability["health"]
    np.testing.assert_allclose(
        trained_on, [live[int(sample.path.stem)] for sample in data.samples], atol=1e-4
    )
