"""`catchsort weigh`, from a table of photos to settings that a station loads."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from catchsort.cli import main
from catchsort.core.animal import Measurements
from catchsort.core.errors import DataError
from catchsort.settings import load_settings
from catchsort.vision.measure.weighing import fit_weight


def weigh(table, *options):
    return CliRunner().invoke(main, ["weigh", str(table), "--mm-per-px", "0.25", *options])


def animals(count, seed=0, scatter=0.05):
    rng = np.random.default_rng(seed)
    lengths = rng.uniform(60, 160, count)
    sizes = [Measurements(length, length / 6, length**2 / 8) for length in lengths]
    return sizes, 1e-5 * lengths**3 * np.exp(rng.normal(0, scatter, count)), list(map(str, range(count)))


def test_real_shrimp_are_weighed_within_5_percent_by_settings_that_load(shared_data, tmp_path):
    result = weigh(shared_data / "shrimp-weight/weights.csv")
    assert result.exit_code == 0
    assert float(result.stdout.split("%")[0].split()[-1]) <= 5
    (tmp_path / "station.toml").write_text(result.stdout)
    assert load_settings(tmp_path / "station.toml", {}).weight.area_power > 0


def test_a_spreadsheet_with_gaps_a_lost_photo_and_a_slip_of_the_pen(shared_data, tmp_path):
    folder = shared_data / "shrimp-weight"
    rows = [line.split(",") for line in (folder / "weights.csv").read_text().splitlines()[1:17]]
    rows[0][1], rows[1][1], rows[2][0] = "", str(float(rows[1][1]) * 3), "lost.jpg"
    lines = [f"{folder / file};{grams.replace('.', ',')}" for file, grams in rows]
    (tmp_path / "weights.csv").write_text("\n".join(["File;Weight g", *lines]))
    result = weigh(tmp_path / "weights.csv", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["animals"], report["left_out"]) == (1, 14, 1)
    assert report["far_off"] == [str(folder / rows[1][0])]
    assert "lost.jpg" in result.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("file,grams\na.jpg,3\n", "no column 'weight_g'"),
        ("file,weight_g\na.jpg,0\n", "line 2: a weight must be above 0"),
        ("file,weight_g\na.jpg,heavy\n", "is not a number"),
        ("file,weight_g\na.jpg,3\n", "at least 5 weighed animals"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, complaint):
    (tmp_path / "weights.csv").write_text(text)
    result = weigh(tmp_path / "weights.csv")
    assert result.exit_code == 1
    assert complaint in result.stderr


def test_the_error_from_a_few_animals_is_what_new_animals_get():
    promised, found = [], []
    sizes, grams, _ = animals(200, seed=1000)
    for seed in range(60):
        fit = fit_weight(*animals(8, seed))
        estimates = [fit.formula.grams(size.length_mm, size.width_mm, size.area_mm2) for size in sizes]
        promised.append(np.abs(fit.errors).mean())
        found.append(np.abs(estimates / grams - 1).mean())
    assert np.mean(promised) == pytest.approx(np.mean(found), rel=0.15)


def test_more_photos_of_the_same_animals_do_not_flatter_the_error():
    sizes, grams, names = animals(6)
    once, often = fit_weight(sizes, grams, names), fit_weight(sizes * 5, [*grams] * 5, names * 5)
    assert np.abs(often.errors).mean() == pytest.approx(np.abs(once.errors).mean(), rel=0.05)


def test_weights_in_the_wrong_rows_are_refused():
    sizes, grams, names = animals(40)
    with pytest.raises(DataError, match="do not follow"):
        fit_weight(sizes, grams[::-1], names)
