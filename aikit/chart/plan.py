"""The tick plan: what is checked at one level, in what order, as plain data.

The generated tick, lint and crowds all read it, so ranking and blocking are decided only here.
"""

from attrs import frozen

from aikit.chart.nodes import Move, Node, Rule, Site


@frozen
class Polled:
    """One polled rule at a level."""

    move: Move
    may_block: bool  # an ANY rule whose target may be active already while this member is on top
    may_be_blocked: bool  # whether a rule with `may_block` outranks it


@frozen
class Level:
    """What a tick does for one awake member before the member itself ticks."""

    samplings: tuple[Site, ...]
    polled: tuple[Polled, ...]


def ranked(member: Node, pushed_by: Rule | None = None) -> list[Move]:
    """List the rules that apply while `member` is on top, polled or not, best first."""
    from_any = member.parent.any_moves if member.parent and not member.final else []
    own = [move for move in member.moves if move.releases in (None, pushed_by)]
    return sorted([*from_any, *own], key=lambda move: move.rank)


def reactions_at(member: Node) -> list[Move]:
    """The `react` and `defer` rules that apply while `member` is on top, in their order."""
    from_any = member.parent.reactions if member.parent and not member.final else []
    moves = [*(m for m in from_any if m.from_any), *(m for m in member.reactions if not m.from_any)]
    return sorted(moves, key=lambda move: move.rank)


def level_of(member: Node, pushed_by: Rule | None = None) -> Level:
    moves = [*ranked(member, pushed_by), *reactions_at(member)]
    samplings: dict[object, Site] = {}
    polled: list[Polled] = []
    blocker = None  # rules are ranked by priority, so the first can block all that a later one can
    for move in moves:
        assert move.rule and move.site
        for site in move.site.samplings:
            samplings.setdefault(site.sampler, site)
        if not move.rule.on:
            may_block = move.from_any and blocks_in(move) in (move.source, member)
            polled.append(Polled(move, may_block, blocker is not None and can_block(blocker, move)))
            blocker = blocker or (move if may_block else None)
    return Level(tuple(samplings.values()), tuple(polled))


def blocks_in(move: Move) -> Node | None:
    """Return the node in which a polled ANY rule's target may be active already.

    There the rule blocks those that rank lower. The node is one member, or the whole machine. For
    every other rule, the result is None.
    """
    if not (move.yields and move.targets and move.source):
        return None
    machine, target = move.source, move.targets[0].node
    return machine if move.op == "push" or target is machine else machine.child_towards(target)


def can_block(blocker: Move, move: Move) -> bool:
    """Whether the ANY rule `blocker`, while it holds, stops the lower-ranked `move`."""
    return not move.enters_final and (move.from_any or blocker.rank[0] < move.rank[0])
