"""`catchsort weigh`: the weight formula, from photos of weighed animals."""

import json
import math
import sys
from pathlib import Path

import click

from catchsort.commands._options import json_option
from catchsort.core.errors import PhotoError

_FAR_OFF = 0.25
_ENOUGH = 20


@click.command()
@click.argument("table", type=Path)
@click.option(
    "--mm-per-px", type=click.FloatRange(0.001, 100), required=True, help="The scale of the photos."
)
@json_option
def weigh(table: Path, mm_per_px: float, as_json: bool) -> None:
    """Fit the formula that turns size into weight.

    TABLE has a row for each photo of one animal, with the columns `file` and `weight_g`. A photo that
    cannot be measured is named and left out. If one cannot be read, the exit status is 1.
    """
    if math.isnan(mm_per_px):
        raise click.BadParameter("must be a number", param_hint="--mm-per-px")
    from tqdm import tqdm

    from catchsort.vision.measure.weighing import UnmeasuredError, fit_weight, measure_photo, read_weights

    listed, used, sizes = read_weights(table), [], []
    unreadable = False
    for sample, grams in tqdm(listed, unit=" photos", disable=None, leave=False):
        try:
            sizes.append(measure_photo(sample.path, mm_per_px))
            used.append((sample, grams))
        except PhotoError as error:
            tqdm.write(f"Left out {error}", sys.stderr)
            unreadable |= not isinstance(error, UnmeasuredError)
    weights, animals = [grams for _, grams in used], [sample.animal for sample, _ in used]
    fit = fit_weight(sizes, weights, animals)
    mean, count = float(abs(fit.errors).mean()), len(set(animals))
    formula = fit.formula.model_dump(exclude_defaults=True)
    # One mistyped weight bends the formula for the others, so only the worst are named.
    worst = max(abs(math.log1p(off)) for off in fit.errors)
    far_off = [
        (str(sample.path), grams, grams * (1 + off))
        for (sample, grams), off in zip(used, fit.errors.tolist(), strict=True)
        if abs(math.log1p(off)) > max(_FAR_OFF, 3 * mean, 0.7 * worst)
    ]
    if as_json:
        counts = {"animals": count, "photos": len(used), "left_out": len(listed) - len(used)}
        found = {"mean_error": round(mean, 4), "weight": formula, "far_off": [file for file, *_ in far_off]}
        click.echo(json.dumps(counts | found))
    else:
        # As comments, so that the whole output can be added to a settings file.
        click.echo(f"# Cross-validated mean error: {mean:.1%}, on animals that the formula had not seen.")
        click.echo(
            f"# From {count} animals of {min(weights):g} to {max(weights):g} g; it holds for those sizes."
        )
        if count < _ENOUGH:
            click.echo(f"# With fewer than {_ENOUGH} animals, that error is itself a rough figure.")
        for file, grams, estimate in far_off:
            click.echo(f"# Check {file!r}: listed as {grams:g} g, but looks like {estimate:.3g} g.")
        click.echo(
            "\n".join(["[weight]", *(f"{key} = {json.dumps(value)}" for key, value in formula.items())])
        )
    sys.exit(int(unreadable))
