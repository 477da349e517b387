"""How soon alarms find sick animals, and how often they are false: `python -m benchmarks.dashboard_alarms`.

Simulated verdicts of a model that is right 9 times in 10 go through the dashboard's own decision, which looks
after every 20 animals. Each run draws the model's measured error rates anew, from 50 animals of each class.
"""

import json
from collections import Counter, defaultdict

import click
import numpy as np

from catchsort.dashboard.alarms.health import health_alarms
from catchsort.dashboard.alarms.history import History
from catchsort.dashboard.alarms.rise import Count
from catchsort.dashboard.ingest.ledger import BLOCK
from catchsort.dashboard.queries.lot import Lot
from catchsort.dashboard.queries.share import ErrorRates

RIGHT, MEASURED_ON, LEVEL = 0.9, 50, 0.05
STEADY, RISEN = 0.05, 0.15


def blocks(rng, animals, sick_share):
    called_sick = sick_share * RIGHT + (1 - sick_share) * (1 - RIGHT)
    return [Count(BLOCK, int(sick)) for sick in rng.binomial(BLOCK, called_sick, animals // BLOCK)]


def first_alarm(rng, before, animals, sick_share):
    """After how many animals of a lot either alarm is raised, or None. `before` steady ones came earlier."""
    caught, false = rng.binomial(MEASURED_ON, [RIGHT, 1 - RIGHT])
    rates = ErrorRates(MEASURED_ON, int(caught), MEASURED_ON, int(false))
    earlier, own, sick = blocks(rng, before, STEADY), [], 0
    for block in blocks(rng, animals, sick_share):
        seen, sick = BLOCK * (len(own) + 1), sick + block.sick
        counts = {"health": Counter(all=seen), "model": Counter(model=seen), "judged": Counter(sick=sick)}
        lot = Lot(1, "deck-1", "lot", tallies=defaultdict(Counter, counts), judges=[(seen, rates)])
        if health_alarms(lot, History("model", own, earlier), rates, LEVEL, ()):
            return seen
        own.insert(0, block)  # only now: the rise test leaves out the newest block
    return None


@click.command()
@click.option("--runs", type=click.IntRange(1), default=2000)
@click.option("--seed", default=0)
def main(runs, seed):
    rng = np.random.default_rng(seed)
    for before in (1000, 2000):
        found = [seen for _ in range(runs) if (seen := first_alarm(rng, before, 1000, RISEN))]
        false = sum(first_alarm(rng, before, 2000, STEADY) is not None for _ in range(runs))
        figures = {
            "animals_before": before,
            "rises_found_in_1000": len(found) / runs,
            "median_animals": float(np.median(found)) if found else None,
            "steady_lots_alarmed": false / runs,
        }
        click.echo(json.dumps(figures))


if __name__ == "__main__":
    main()
