"""The bounds on a payload's numbers and texts. They are wide: they refuse nonsense, not unusual values."""

from typing import Annotated

from pydantic import Field

LONGEST_NAME = 200
LONGEST_TEXT = 500
LONGEST_REASON = 4000
HIGHEST_COUNT = 2**53
"""The largest whole number that every JSON reader holds exactly."""
MOST_NAMES = 1000
"""Of tasks, of lanes, or of one task's classes."""
MOST_WARNINGS = 8

Name = Annotated[str, Field(max_length=LONGEST_NAME)]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Count = Annotated[int, Field(ge=0, le=HIGHEST_COUNT)]
Seq = Annotated[int, Field(ge=1, le=HIGHEST_COUNT)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Sum = Annotated[float, Field(ge=0, le=1e30)]
Signed = Annotated[float, Field(ge=-1e9, le=1e9)]
Pixel = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Counts = Annotated[dict[Name, Count], Field(max_length=MOST_NAMES)]
