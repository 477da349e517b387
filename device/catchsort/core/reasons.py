"""Why an animal did not simply take the lane of its verdict. The values are published in events."""

from enum import Enum


class Reason(str, Enum):
    # The animal was not seen well.
    CLUMP = "clump"
    PARTLY_SEEN = "partly seen"
    CAMERA_FAULT = "camera fault"
    NO_VIEW = "no view"
    TOO_SMALL = "too small"
    BLOWN_OUT = "blown out"
    BLURRED = "blurred"

    # The model has no sure answer.
    NO_HEALTH_MODEL = "no health model"
    NO_MISS_RATE = "no supported miss rate"
    DOUBTFUL = "doubtful"
    FOREIGN = "foreign"
    MODEL_FAILED = "the model failed"
    OVERLOADED = "the board cannot keep up"

    # The lane rules cannot place it.
    LANE_RULE = "lane rule"
    NO_RULE_FITS = "no rule fits"
    SEX_UNKNOWN = "sex unknown"
    CLASS_UNKNOWN = "class unknown"
    LENGTH_UNKNOWN = "length unknown"
    WIDTH_UNKNOWN = "width unknown"
    AREA_UNKNOWN = "area unknown"
    WEIGHT_UNKNOWN = "weight unknown"

    # The gate could not serve it.
    TOO_CLOSE = "too close to another animal"
    NOT_CLEAR = "the belt around it was not seen to be clear"
    NO_SECTION = "outside the gate's sections"
    BELT_STOPPED = "the belt stopped"
    POSITION_LOST = "position lost"
    UNPREDICTABLE = "its arrival cannot be predicted"
    NOT_JUDGED = "not judged before the gate"
    TOO_LATE = "the gate was too late"
    TOO_MANY = "too many animals before the gate"
    STOPPED = "the station stopped"
    PAUSED = "a model was being installed"
    GATE_FAULT = "gate fault"
    NO_SCALE = "the gate needs a calibrated scale"
    NO_PASS_LANE = "the gate has no pass lane"
    NO_REJECT_LANE = "the gate has no reject lane"
    DEMO = "a demo model never drives a real gate"

    def __str__(self) -> str:
        return self.value
