import random

from catchsort.dashboard.ingest.spans import Spans, size


def test_spans_agree_with_a_set():
    rng = random.Random(0)
    for _ in range(200):
        spans, held = Spans(), set()
        for _ in range(rng.randrange(25)):
            first = rng.randrange(1, 60)
            last = first + rng.choice([0, 0, 1, 7])
            spans.add(first, last)
            held |= set(range(first, last + 1))
        upto = rng.randrange(80)
        absent = [seq for first, last in spans.gaps(upto) for seq in range(first, last + 1)]
        assert absent == sorted(set(range(1, upto + 1)) - held)
        assert size(spans.runs) == len(held)
        assert len(spans.runs) == sum(seq - 1 not in held for seq in held)
