"""What a recording file holds: plain JSON, in which tables refer to each other by index.

docs/reference/recording-format.md describes it. A released version of it never changes. The file
calls an activity, which is what one agent did in one frame, a "scene".
"""

from typing import TypeAlias, TypedDict

FORMAT, VERSION = "aikit-recording", 3

JsonScalar: TypeAlias = float | str | None


class TermData(TypedDict):
    depth: int
    holds: bool | None
    text: str


class VerdictData(TypedDict):
    """A `Ruling`. Its `leads` are the states that it is an answer for, each with how."""

    # "rule", "command", "step" (a task's way to one), "end" (a task's condition) or "action"
    kind: str
    place: int
    rank: int
    title: str
    status: str
    held: bool  # whether something other than its own condition kept it from firing
    reason: str
    terms: list[TermData]
    leads: dict[str, str]
    topic: str
    otherwise: str
    scores: str


class RuleData(TypedDict):
    title: str
    when: str


class ChartData(TypedDict):
    name: str
    states: list[str]
    kinds: dict[str, list[str]]  # by path, outermost first, for all that is no plain state
    finals: list[str]
    rules: list[RuleData]
    dormant: list[VerdictData]  # for the rules and steps of what is not active


class StackData(TypedDict):
    chart: int
    active: list[str]
    states: list[str]  # all that are active, outermost and bottom first
    suspended: list[str]
    ended: dict[str, bool]  # those that have ended in place, with whether each succeeded


class FindingsData(TypedDict):
    """What an agent did about each state. In `elsewhere`, {0} stands for any other state's path."""

    states: dict[str, str]
    elsewhere: str
    reached: list[str]  # the states that were awake at first, or were entered
    places: list[int]  # those for which the chart's dormant verdicts do not hold


class NoteData(TypedDict):
    kind: str
    text: str


class ActivityData(TypedDict):
    """What an agent did in one frame. In a reason, a term or a note, {0} stands for a value."""

    before: int
    after: int
    values: int
    notes: list[NoteData]
    verdicts: list[int]  # one for each rule, command and end that was active
    answers: list[int]  # the verdicts for "why not"
    findings: int


class LaneData(TypedDict):
    """Where each of an agent's stacks begins, and for each kind of note, the frames with one."""

    starts: list[int]
    stacks: list[int]
    marks: dict[str, list[int]]


class TaskRowData(TypedDict):
    kind: str
    path: str
    text: str


class FailureData(TypedDict):
    within: str
    text: str


class AsidesData(TypedDict):
    """What a standing adds to "why not". In `texts`, {0} stands for its first timer's value."""

    texts: dict[str, str]
    scores: dict[str, list[TermData]]
    failures: list[FailureData]


class TasksData(TypedDict):
    """Each of `standings` lasts from its frame until the next, and has a value for each timer."""

    frames: list[int]
    standings: list[int]
    values: list[float | None]


class PathData(TypedDict):
    """From `first` on, each frame's step from the last point, in units; None while off the map."""

    first: int
    x: list[int | None]
    y: list[int | None]


class StretchData(TypedDict):
    """Something that lasted from one frame to another."""

    first: int
    last: int
    text: str


class LifeData(TypedDict):
    """One brain that had an agent's name. `left` is the frame in which it left the world."""

    first: int
    left: int | None
    group: str | None


class BindingData(TypedDict):
    """From `frame` on: the boards that a context reaches, and others that its agent wrote to."""

    frame: int
    bound: list[int]
    wrote: list[int]


class AgentData(TypedDict):
    """Each of `scenes` lasts from its frame until the next, and takes its share of `values`.

    Of its frame's entries on the boards, the agent found those with an order below its own.
    """

    name: str
    lives: list[LifeData]
    lane: LaneData
    bindings: list[BindingData]
    frames: list[int]
    scenes: list[int]
    orders: list[int | None]
    values: list[JsonScalar]
    tasks: TasksData
    path: PathData
    flickers: list[StretchData]


class KeyData(TypedDict):
    """What became known of one key, as columns. A value of None is a deletion or an expiry."""

    name: str
    frames: list[int]
    orders: list[int]
    kinds: list[str]
    times: list[float]
    values: list[JsonScalar]
    mutable: list[bool]
    writers: list[str]
    # These two are empty unless it is a fact.
    confidences: list[float | None]
    lasts: list[float | None]


class BoardData(TypedDict):
    path: str
    keys: list[KeyData]


class MarkerData(TypedDict):
    name: str
    path: PathData


class Document(TypedDict):
    format: str
    version: int
    first: int  # the number of the first frame
    ticks: list[int]
    times: list[float]
    openings: dict[str, list[int]]  # the frames that no tick began, by what did
    unread: list[int]  # the frames before which not every object on the boards was read
    charts: list[ChartData]
    stacks: list[StackData]
    verdicts: list[VerdictData]
    findings: list[FindingsData]
    scenes: list[ActivityData]
    standings: list[list[TaskRowData]]
    asides: list[AsidesData]  # one for each standing
    agents: list[AgentData]
    boards: list[BoardData]
    unit: float
    markers: list[MarkerData]
    walls: list[list[float]]  # each flat: x, y, x, y...
    problems: list[str]
    refusals: list[StretchData]  # why a machine file was not reloaded
