"""A case as plain data: a machine, written as a tree of calls, and the input that it gets.

A case runs from the text that it prints, so a failure shows exactly what ran.
"""

from attrs import Factory, define, evolve, frozen

WIDTH = 96
LOOPS = ("loop", "repeat", "retry", "action")  # An action may be run again and again too.


class Code(str):
    """Source text, which prints without quotes."""

    def __repr__(self):
        return str(self)


@define(repr=False)
class Call:
    """A call of one of the names in `vocabulary.py`."""

    function: str
    arguments: list = Factory(list)
    options: dict = Factory(dict)

    def __repr__(self):
        return f"{self.function}({', '.join(label + repr(part) for label, part in self.parts())})"

    def parts(self):
        named = [(f"{name}=", part) for name, part in self.options.items()]
        return [("", part) for part in self.arguments] + named

    def inner_calls(self):
        return [part for part in self.arguments if isinstance(part, Call)]

    def walk(self):
        yield self
        for _, part in self.parts():
            for each in part if isinstance(part, list) else [part]:
                if isinstance(each, Call):
                    yield from each.walk()


def call_of(function, *arguments, **options):
    """A `Call` without the options that are `None`, `False` or empty."""
    given = {k: v for k, v in options.items() if v is not None and v is not False and v != []}
    return Call(function, list(arguments), given)


def laid_out(part, indent=""):
    if len(indent) + len(repr(part)) <= WIDTH or not isinstance(part, Call | list):
        return repr(part)
    is_call, deeper = isinstance(part, Call), indent + "    "
    parts = part.parts() if is_call else [("", each) for each in part]
    lines = "".join(f"{deeper}{label}{laid_out(each, deeper)},\n" for label, each in parts)
    return f"{part.function}(\n{lines}{indent})" if is_call else f"[\n{lines}{indent}]"


@frozen
class Case:
    machine: Call
    # Each is a time and a line for `Game.apply`. The run lasts until the last of them.
    inputs: tuple[tuple[float, str], ...]
    # Whether only steps' timers and events drive it, so that the frame rate must not matter.
    is_timed: bool = False
    hz: float = 10
    paces: tuple[int, ...] = (1,)  # the `every` of each agent
    tokens: int = 1
    seed: int = 0
    is_shuffled: bool = False
    # Whether brains are looked at before each input, or only in pauses. Looking may wake one.
    is_watched: bool = True

    def __str__(self):
        settings = f"hz={self.hz}, paces={self.paces}, tokens={self.tokens}, seed={self.seed}"
        settings += ", shuffled" * self.is_shuffled + ", unwatched" * (not self.is_watched)
        return f"{laid_out(self.machine)}\ninputs: {list(self.inputs)}\n{settings}"


def takes_time(task):
    """Whether a round of this task is sure not to end in the moment in which it began."""
    inner, options = task.inner_calls(), task.options
    if options.keys() & {"until", "fail_if", "on", "future", "when", "cooldown", "rules", "every"}:
        return False
    if 0 in (options.get("seconds"), options.get("timeout")):
        return False
    match task.function:
        case "wait" | "idle" | "busy":
            return True
        case "step" | "sequence" | "fallback" | "invert" | "option":
            return bool(inner) and takes_time(inner[0])
        case "race" | "choice" | "parallel":
            return all(map(takes_time, inner))
    return False


def has_instant_rounds(machine):
    """Rounds that take no time are one of the few things that may see the frame rate."""
    loops = (each for each in machine.walk() if each.function in LOOPS)
    return not all(each.inner_calls() and takes_time(each.inner_calls()[0]) for each in loops)


# Shrinking


def shrunk(case, still_fails):
    """Drop one part after another, for as long as what is left fails."""
    position, has_shrunk = 0, False
    while True:
        candidates = list(smaller_cases(case))
        found = next(
            (i for i in range(position, len(candidates)) if still_fails(candidates[i])), None
        )
        if found is not None:
            case, position, has_shrunk = candidates[found], found, True
        elif has_shrunk:
            position, has_shrunk = 0, False
        else:
            return case


def smaller_cases(case):
    if len(case.paces) > 1:
        yield evolve(case, paces=case.paces[:-1])
    if set(case.paces) != {1}:
        yield evolve(case, paces=(1,) * len(case.paces))
    if case.is_shuffled:
        yield evolve(case, is_shuffled=False)
    for inputs in without_one(case.inputs):
        yield evolve(case, inputs=inputs)
    for machine in smaller_parts(case.machine):
        if not (case.is_timed and has_instant_rounds(machine)):
            yield evolve(case, machine=machine)


def without_one(items):
    return (items[:index] + items[index + 1 :] for index in reversed(range(len(items))))


def smaller_parts(part):
    if isinstance(part, list):
        yield from without_one(part)
    if not isinstance(part, Call):
        return
    yield from part.inner_calls()
    for index, argument in enumerate(part.arguments):
        if isinstance(argument, Call | tuple):
            before, after = part.arguments[:index], part.arguments[index + 1 :]
            yield evolve(part, arguments=before + after)
            for smaller in smaller_parts(argument):
                yield evolve(part, arguments=[*before, smaller, *after])
    for name, option in part.options.items():
        yield evolve(part, options={k: v for k, v in part.options.items() if k != name})
        for smaller in smaller_parts(option):
            yield evolve(part, options=part.options | {name: smaller})
