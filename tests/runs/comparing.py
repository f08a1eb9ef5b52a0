"""Runs a case in each way, and reports a difference with the smallest case that shows it."""

import traceback

from attrs import frozen

from tests.runs.cases import shrunk
from tests.runs.game import first_difference
from tests.runs.vocabulary import build
from tests.runs.ways import WAYS, Way

PLAIN = Way()


@frozen
class Difference:
    way: Way
    kind: str  # the part of the record that differs, or the exception that ended the run
    details: str


def differences(case, ways=WAYS):
    way = PLAIN
    try:
        machine = build(case.machine)
        expected = PLAIN.play(case, machine)
    except Exception as error:
        yield crash(way, error)
        return
    for way in ways:
        if not way.suits(case):
            continue
        try:
            found = way.play(case, machine)
        except Exception as error:
            yield crash(way, error)
        else:
            yield from compare(way, expected, found)


def crash(way, error):
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    place = traceback.extract_tb(error.__traceback__)[-1]
    kind = f"{type(error).__name__} in {place.name}"
    return Difference(way, kind, "".join(traceback.format_exception(error, limit=-6)))


def compare(way, expected, found):
    for part in way.compared:
        plain, other = getattr(expected, part), getattr(found, part)
        index = first_difference(plain, other)
        if index is not None:
            lines = [f"  both:  {entry}" for entry in plain[max(index - 4, 0) : index]]
            lines += [f"  plain: {entry}" for entry in plain[index : index + 3] or ["nothing"]]
            lines += [f"  other: {entry}" for entry in other[index : index + 3] or ["nothing"]]
            yield Difference(way, part, "\n".join(lines))
            return


def report(case, difference):
    def same_in(smaller):
        found = differences(smaller, [difference.way])
        return next(
            (x for x in found if (x.way, x.kind) == (difference.way, difference.kind)), None
        )

    small = shrunk(case, same_in)
    heading = f"Seed {case.seed} differs when run as {difference.way}: {difference.kind}"
    return f"{heading}\n{small}\n{(same_in(small) or difference).details}"
