"""The `[weight]` table: a formula from size to weight."""

from typing import Literal

from pydantic import Field, model_validator

from catchsort.settings.base import Table

_GRAMS_AT_10_CM = (0.1, 1000)
"""From below a pipefish to above a crab. Mistaking cm for mm puts a weight out about a thousandfold."""


class WeightSettings(Table):
    """grams = factor * length ^ length_power * width ^ width_power * area ^ area_power."""

    unit: Literal["mm", "cm"]
    factor: float = Field(gt=0)
    length_power: float = Field(default=0, ge=-5, le=5)
    width_power: float = Field(default=0, ge=-5, le=5)
    area_power: float = Field(default=0, ge=-5, le=5)

    @model_validator(mode="after")
    def _is_plausible(self) -> "WeightSettings":
        if self.length_power + self.width_power + 2 * self.area_power <= 0:
            raise ValueError("needs length_power, width_power or area_power, so that larger is heavier")
        if not (self.width_power or self.area_power):
            grams = self.grams(100, 1, 1)
            if not _GRAMS_AT_10_CM[0] < grams < _GRAMS_AT_10_CM[1]:
                raise ValueError(
                    f"would make an animal of 10 cm weigh {grams:.3g} g: check the factor, and "
                    "whether the formula takes its length in cm or mm"
                )
        return self

    def grams(self, length_mm: float, width_mm: float, area_mm2: float) -> float:
        unit = 10 if self.unit == "cm" else 1
        return float(
            self.factor
            * (length_mm / unit) ** self.length_power
            * (width_mm / unit) ** self.width_power
            * (area_mm2 / unit**2) ** self.area_power
        )
