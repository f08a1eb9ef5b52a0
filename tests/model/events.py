"""How the reference hands an event round, and keeps it for later."""

from functools import partial

from attrs import Factory, define

from tests.model.agent import attempt, raise_first
from tests.model.configuration import Layer, Live, Plan
from tests.model.scripts import Scripts
from tests.model.spec import ANY, STYLES, End, Move, Until


@define(eq=False)
class Finish:
    """A state or one of its steps would end."""

    live: Live
    layer: Layer | None
    ending: End
    kept: "Kept | None" = None  # if the event had been kept for that step


@define(eq=False)
class Kept:
    event: str
    keeper: str  # the source that has deferred it, or the suspended member that waits for it
    layer: Layer | None = None  # that member's step
    alone: bool = False  # whether another region has had it
    serial: int = 0  # its place in the order of arrival
    deferrals: dict = Factory(dict)  # what the `where` of each defer has said of it


class Events(Scripts):
    def send(self, event, again=None):
        """`again` is the event's Kept, if it had been deferred. Return whether anything took it."""
        self.reactors, self.deferrals = [], again.deferrals if again else {}
        choices = self.choose(self.root, event, again.keeper if again and again.alone else None)
        if not choices:
            return self.keep_for_suspended(event) or bool(self.reactors)
        plans = [choice for choice in choices if isinstance(choice, Plan)]
        is_shared = len(choices) + len(self.reactors) > 1
        was_shared = bool(again and again.alone)
        for kept in choices:
            if not isinstance(kept, Kept):
                continue
            keeper = self.find(kept.keeper)
            is_used_up = was_shared and any(isinstance(each, Plan | Finish) for each in choices)
            if not is_used_up and not any(keeper in plan.exited() for plan in plans):
                kept.alone = is_shared or was_shared
                kept.serial = again.serial if again else next(self.serials)
                self.keep(kept)
                if again:
                    self.offered.append(kept)
        for choice in choices:
            if isinstance(choice, Finish):
                self.schedule_finish(choice, event)
        self.run_in_order(plans, event)
        if self.has_agenda and not self.is_working and (is_shared or not plans):
            self.work_off()
        return True

    def run_in_order(self, plans, event):
        left = set()
        for plan, leaves in [(plan, {*plan.exited(), *plan.suspended()}) for plan in plans]:
            # An earlier region's change may have taken a token, or started a shared cooldown.
            if leaves & left or (plan.rule and not self.is_ready(plan.rule)):
                continue
            if self.has_tokens(plan):
                left |= leaves
                self.run(plan, event)

    def find(self, name):
        return next((x for x in self.root.outside_in(covered=True) if x.name == name), None)

    # Ends

    def schedule_finish(self, finish, event):
        live, layer = finish.live, finish.layer
        depth = live.layers.index(layer) if layer in live.layers else len(live.layers)
        action = partial(self.finish, finish, depth, event)
        self.schedule(self.time, live, depth, action, "event", by_event=True)

    def finish(self, finish, depth, event):
        """The guards come first, but no requirement holds up an end that a hook asks for."""
        live, layer = finish.live, finish.layer
        rounds, self.hurried = self.hurried, {place for place in self.hurried if len(place) > 2}
        if live.is_task and (reason := self.is_held_up(live, depth + 1, halts=bool(layer))):
            if reason == "fail_if":
                return
            if layer:
                self.keep(finish.kept or Kept(event, live.name, layer, serial=next(self.serials)))
                self.offers_later, self.hurried = True, rounds
                return
        if not layer or layer in live.layers:
            self.end(live, depth, finish.ending, event)
        elif self.guard_holds(layer):
            self.wake(live, End(False), None)
        else:
            self.wake(live, finish.ending, event)

    # Who takes an event

    def choose(self, live, event, only):
        """What the event does at or below `live`. True stands for a bare "handled"."""
        tops = tops_for(live, only)
        choices = [choice for member in tops for choice in self.choose(member, event, only)]
        if choices:
            return choices
        rules = [rule for rule, _ in self.rules_of(live)] if live.parent else []
        rules = [rule for rule in rules if is_among(event, rule.on)]

        def wanted(*ops):
            ready = (rule for rule in rules if rule.op in ops and self.is_ready(rule))
            return (rule for rule in ready if self.rule_holds(rule, live))

        def source(rule):
            return live.parent if ANY in rule.sources else live

        for rule in wanted("react"):
            self.reactors.append(source(rule))
            errors = []
            attempt(errors, self.start_cooldown, rule, rule.cooldown)
            attempt(errors, self.function, "do", rule.name, event)
            raise_first(errors)
        for rule in wanted("go", "push", "pop"):
            if plan := self.plan_rule(rule, live):
                return [plan]
        if reply := self.handle(live, event):
            return [reply]
        if layer := self.listener(live.waits(), event):
            return [Finish(live, layer, End(True))]
        # An event that has had a reaction is not deferred, or it would have that twice.
        if not any(each in live.line() or live in each.line() for each in self.reactors):
            for rule in (rule for rule in rules if rule.op == "defer"):
                if rule not in self.deferrals:
                    self.deferrals[rule] = self.holds(rule.where)
                if self.deferrals[rule]:
                    return [Kept(event, source(rule).name, deferrals=self.deferrals)]
        return []

    def handle(self, live, event):
        handler = live.global_state or live
        reply = None if live.stands_still() else self.hook(handler, "handle", event)
        if isinstance(reply, End):
            return Finish(live, None, reply)
        return self.answer(handler, reply) if isinstance(reply, Move) else reply

    def listener(self, layers, event):
        """The innermost of these that the event would end."""
        steps = [layer for layer in reversed(layers) if isinstance(layer.wrap, Until)]
        hearing = (each for each in steps if is_among(event, each.wrap.on))
        return next((each for each in hearing if self.holds(each.wrap.where)), None)

    # Kept events

    def keep(self, kept):
        self.kept = sorted([*self.kept, kept], key=lambda each: each.serial)

    def keep_for_suspended(self, event, live=None):
        """Keep it for the topmost suspended step that waits for it and has none, in each region."""
        live, is_kept = live or self.root, False
        for member in [] if live.stands_still() else reversed(live.members):
            if live.node.kind in ("parallel", "race") or not is_kept:
                is_kept = self.keep_for_suspended(event, member) or is_kept
        served = [each.layer for each in self.kept]
        waits = [] if live.awake or is_kept else [x for x in live.waits() if x not in served]
        if layer := self.listener(waits, event):
            self.keep(Kept(event, live.name, layer, serial=next(self.serials)))
        return is_kept or bool(layer)

    def offer_next(self):
        """Offer the oldest kept event that something may take. After a change, start over."""
        offered = [] if self.offer_due else self.offered
        self.offer_due, self.offered = False, None
        last = max((each.serial for each in offered), default=0)
        for kept in self.kept:
            keeper = self.find(kept.keeper)
            if kept in offered or kept.serial < last or (keeper and not keeper.awake):
                continue
            if kept.layer or self.may_take(self.root, kept.event, kept.alone and kept.keeper):
                self.kept.remove(kept)
                self.offered = [*offered, kept]
                if not kept.layer:
                    self.send(kept.event, kept)
                elif self.is_lively(keeper) and kept.layer in keeper.waits():
                    self.schedule_finish(Finish(keeper, kept.layer, End(True), kept), kept.event)
                return
            # A state that defers it too takes it over, so that it waits while that is suspended.
            deferrers = self.deferrers(self.root, kept.event, kept.alone and kept.keeper)
            kept.keeper = next(deferrers, kept.keeper)

    def deferrers(self, live, event, only):
        """The names of the awake sources that defer events of this type, innermost first."""
        for member in tops_for(live, only):
            yield from self.deferrers(member, event, only)
        for rule, _ in self.rules_of(live) if live.parent else ():
            if rule.op == "defer" and is_among(event, rule.on):
                yield (live.parent if ANY in rule.sources else live).name

    def is_for(self, kept, live, wait):
        """Whether a kept event could reach the wait that a script has begun."""
        keeper = self.find(kept.keeper)
        pairs = zip(self.lines[kept.keeper], self.lines[live.name], strict=False)
        common = [one for one, other in pairs if one is other][-1]
        is_apart = common.kind in ("parallel", "race") and common.name != kept.keeper
        is_barred = kept.layer or (keeper and not keeper.awake) or (kept.alone and is_apart)
        return not is_barred and is_among(kept.event, wait.wrap.on)

    def could_ever_take(self, event):
        """Whether anything in the chart, awake or not, is there for events of this type."""
        root, *members = self.chart.root.walk()
        steps = [
            wrap for node in (root, *members) for wrap in node.wraps if isinstance(wrap, Until)
        ]
        states = [node.global_state or node for node in members]
        states += [self.root.global_state.node] if self.root.global_state else []
        return any(is_among(event, each.on) for each in (*self.chart.rules, *steps)) or any(
            node.kind == "Script" or (node.kind in STYLES and "handle" in STYLES[node.kind].hooks)
            for node in states
        )

    def may_take(self, live, event, only):
        """Whether anything awake, at or below `live`, is there for events of this type."""
        rules = [rule for rule, _ in self.rules_of(live)] if live.parent else []
        waits = [layer.wrap for layer in live.waits() if isinstance(layer.wrap, Until)]
        takers = [rule for rule in rules if rule.op != "defer"] + waits
        style = STYLES.get((live.global_state or live).node.kind)
        return (
            any(is_among(event, each.on) for each in takers)
            or (style and "handle" in style.hooks and not live.stands_still())
            or any(self.may_take(member, event, only) for member in tops_for(live, only))
        )


def tops_for(live, only):
    """With `only`, an event is for just the region that has the member of that name."""
    tops = live.lively_tops()
    if live.node.kind in ("parallel", "race") and only != live.name and only in live.node.names:
        return [top for top in tops if only in top.node.names]
    return tops


def is_among(event, events):
    return event in events or (event == "Bang" and "Noise" in events)
