"""Hypothesis strategies for valid charts, each with a script to run on it.

A case is one draw: a seed, then a byte for each state, rule, quirk and step, which says whether it
is there. The seed gives each of these its own dice, so a case shrinks by losing parts while the
rest stay as they were. Many small draws would be slower, and Hypothesis would spend most of a run
on near copies of a few trees.
"""

from hashlib import shake_128

from attrs import evolve
from hypothesis import strategies as st

from tests.model.configuration import grow
from tests.model.maker import Dice, Maker, Mood, Switches, targets_in
from tests.model.spec import (
    COMPOSITES,
    INSTANTS,
    Case,
    Chart,
    Node,
    Requirement,
    Rule,
)
from tests.model.task_maker import TaskMaker

SEED_BYTES = 6
# The most that a case has of each kind of part.
PARTS = {"members": 8, "rules": 16, "quirks": 10, "steps": 28}
CASE_BYTES = SEED_BYTES + sum(PARTS.values())
# Each chart leans to one theme, so that rare features meet themselves and each other.
THEMES = (None, "stacks", "regions", "any", "timers", "requirements", "raising", "hooks", "tokens")
TASK_THEMES = ("choices", "loops", "scripts", "events", "claims", "fractions")
TASK_THEMES += ("scripts", *["interruptions"] * 3)
# These have many short steps, so that one tick runs through a long chain of them.
TASK_THEMES += ("chains",) * 4
# A call from a hook that a reload runs might name a state of the other version.
EDITABLE = Switches(sending=False, tasks=True)
LEAF_KINDS = ("Data",) * 5 + ("Light", "Named", "Functions", "Busy", "Quiet", "Text", "Enum")


@st.composite
def cases(draw, *, raising=True, commands=True, sending=True, tasks=False, scripts=True):
    """Charts with their scripts.

    `raising` lets hooks, conditions and constructors raise; `commands` lets update and handle
    return commands; `sending` lets hooks call their brain and flip flags. `tasks` adds tasks,
    outcomes, durations, chance, reactions, deferring, `make`, claims and restarts; and scripts,
    unless `scripts` is off.
    """
    data = draw(st.binary(min_size=CASE_BYTES, max_size=CASE_BYTES))
    return decode(data, Switches(raising, commands, sending, tasks, scripts))


@st.composite
def versions(draw, count):
    """A case with tasks, and then edits of it: in each, some of its parts have other dice."""
    data = draw(st.binary(min_size=CASE_BYTES, max_size=CASE_BYTES))
    return [decode(data, EDITABLE, edit) for edit in range(count)]


def decode(data, switches, edit=0):
    seed, presence = data[:SEED_BYTES], iter(data[SEED_BYTES:])

    def dice_for(name):
        rolls = shake_128(seed + name.encode()).digest(128)
        edited = shake_128(rolls + bytes([edit])).digest(129)
        return Dice(edited[1:] if edit and edited[0] < 40 and name != "root" else rolls)

    dice, parts = dice_for("chart"), {}
    for kind, most in PARTS.items():
        least = dice.pick((32, 96) if kind == "steps" else (32, 96, 160))
        parts[kind] = [dice_for(f"{kind}{i}") for i in range(most) if next(presence) >= least]
    themes = THEMES + TASK_THEMES * switches.tasks
    mood = Mood(switches, dice.pick(themes), settle=dice.chance(0.25))
    root = make_tree(dice_for("root"), parts["members"], mood)
    if switches.tasks:
        mood = evolve(mood, settle=mood.settle and root.kind not in COMPOSITES)
        root = TaskMaker(root, mood).dressed(root, dice_for)
    maker = (TaskMaker if switches.tasks else Maker)(root, mood)
    made = [maker.rule(part, f"rule{i}") for i, part in enumerate(parts["rules"])]
    rules = [rule for rule in made if isinstance(rule, Rule)]
    rules += [back for rule in rules if (back := maker.way_back(dice, rule))]
    if switches.tasks:
        rules = maker.with_one_computed_after(rules)
    quirks = [quirk for part in parts["quirks"] for quirk in maker.quirks(part, rules)]
    if switches.tasks:
        quirks += maker.endings(dice_for)
    chart = Chart(
        root,
        tuple(rules),
        requirements=tuple(dict.fromkeys(need for need in made if isinstance(need, Requirement))),
        quirks=tuple(quirks),
        settle=mood.settle,
        at=maker.start(dice) if dice.chance(0.15) else (),
        capacities=(dice.pick((2, 1, 1)), dice.pick((2, 1))),
        latches=tuple((maker.plain_test(dice), maker.plain_test(dice)) for _ in range(2)),
        observed=not switches.tasks or dice.chance(mood.odds("chains", 0.5, 0)),
        seed=int.from_bytes(seed),
    )
    if not dice.chance(0.1):
        chart = with_tokens_to_start(chart)
    return Case(chart, tuple(maker.step(part) for part in parts["steps"]))


def with_tokens_to_start(chart):
    pools = [live.node.pool for live in grow(chart.root, None, chart.at, {}).outside_in()]
    enough = (max(capacity, pools.count(pool)) for pool, capacity in enumerate(chart.capacities))
    return evolve(chart, capacities=tuple(enough))


def make_tree(root_dice, member_dice, mood):
    """Each of `member_dice` adds one node. A machine with too few members gets plain ones."""
    dice = [root_dice, *member_dice]
    forks = mood.more("regions", "parallel")
    tasks = ("sequence", *COMPOSITES, *mood.more("choices", "choice")) * mood.allows.tasks
    tasks += mood.more("chains", "sequence", "fallback")
    roots = ("machine",) * 4 + ("parallel", *forks) + tasks[1:2]
    roots += mood.more("chains", "sequence", "sequence")
    kinds, below = ["machine" if mood.theme == "interruptions" else root_dice.pick(roots)], [[]]
    if kinds[0] in COMPOSITES:
        kinds[0] = root_dice.pick(tasks)
    for index, own in enumerate(member_dice, 1):
        parent = own.pick([i for i, kind in enumerate(kinds) if kind])
        plain = (None, "machine") if kinds[parent] == "parallel" else (None, None, None)
        kinds.append(own.pick((*plain, "machine", "machine", "parallel", *forks, *tasks)))
        below[parent].append(index)
        below.append([])

    scripts = ("Script", *mood.more("scripts", "Script", "Script")) * mood.allows.scripts

    def make(index, parent_kind):
        own, kind = dice[index], kinds[index]
        final = parent_kind == "machine" and own.chance(0.05 if kind else 0.2)
        pool = (
            own.pick((None,) * 6 + (0, 0, 1, *mood.more("tokens", 0, 1))) if parent_kind else None
        )
        if mood.theme == "chains" and own.chance(0.8):
            pool = None
        if not kind:
            kind = own.pick(
                LEAF_KINDS
                + mood.more("chains", "Text", *INSTANTS)
                + ("Needy",) * (parent_kind == "machine")
                + ("Brittle",) * mood.allows.raising
                + (*INSTANTS, "call", *scripts) * mood.allows.tasks
            )
            return Node(f"{kind}{index}", kind, final=final, pool=pool)
        members = [make(member, kind) for member in below[index]]
        while len(members) < (3 if index == 0 and kind == "machine" else 2):
            suffix = f"{index}_{len(members)}"
            if mood.theme == "scripts" and scripts and own.chance(0.6):
                members.append(Node(f"Script{suffix}", "Script"))
            else:
                members.append(filler(own, suffix, kind, len(members)))
        if kind == "machine":
            # A chart that cannot start, or starts done, shows little.
            members.sort(key=lambda member: member.final or member.kind in ("Brittle", "Needy"))
            if members[0].kind == "Needy":
                members.insert(0, Node(f"Data{index}_first", "Data"))
        node = Node(f"{kind}{index}", kind, tuple(members), final=final, pool=pool)
        if kind not in ("choice", "race") and own.chance(0.5):
            style = own.pick(("Data", "Data", "Light", "Functions", "Quiet"))
            node = evolve(node, global_state=Node(f"{style}{index}_global", style))
        if kind == "machine" and own.chance(0.25):
            maker = Maker(node, mood)
            node = evolve(node, initial=maker.target(own, own.pick(targets_in(node)[1:]), node))
        return node

    return make(0, None)


def filler(dice, suffix, parent_kind, position):
    if parent_kind == "parallel" and dice.chance(0.7):
        members = tuple(filler(dice, f"{suffix}_{i}", "machine", i) for i in range(2))
        return Node(f"machine{suffix}", "machine", members)
    final, pool = dice.pick([(False, None)] * 5 + [(False, 0), (True, None)])
    final = final and parent_kind == "machine" and position > 0
    return Node(f"Data{suffix}", "Data", final=final, pool=pool)
