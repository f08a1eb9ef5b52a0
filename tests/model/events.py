"""How the reference hands an event round, and keeps it for later."""

from attrs import define

from tests.model.agent import attempt, raise_first
from tests.model.configuration import Layer, Live, Plan
from tests.model.scripts import Scripts
from tests.model.spec import ANY, COMPOSITES, Boom, End, Move, Until


@define(eq=False)
class Finish:
    """A state or one of its steps would end."""

    live: Live
    layer: Layer | None
    ending: End


@define(eq=False)
class Kept:
    event: str
    keeper: str  # the source that has deferred it, or the suspended member that waits for it
    layer: Layer | None = None  # that member's step
    alone: bool = False  # whether another region has had it


class Events(Scripts):
    def send(self, event, again=None):
        """`again` is the event's Kept, if it had been deferred. Return whether anything took it."""
        self.changed, self.reactors = [], []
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
                self.kept.insert(self.kept.index(again) if again else len(self.kept), kept)
        self.run_in_order(plans, event)
        for choice in choices:
            if isinstance(choice, Finish) and self.is_lively(choice.live):
                self.finish(choice, event)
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

    def is_lively(self, live):
        is_there = live in self.root.outside_in()
        return is_there and not any(above.stands_still() for above in live.line()[:-1])

    # Ends

    def finish(self, finish, event):
        live, layer = finish.live, finish.layer
        self.changed, self.hurried = [], set()
        with self.following(live):
            if not layer:
                live.ending = finish.ending
            elif layer in live.layers:
                self.end_step(layer, finish.ending, event)
            else:
                self.wake(live, finish.ending, event)
        if not self.is_new(live) and live.stands_still():
            self.follow_up(live)
        for machine in self.changed[:]:
            self.follow_machine(machine.name)

    def follow_machine(self, name):
        live = self.find(name)
        if live and live.awake and not live.stands_still():
            self.changed = []
            self.notice_end(live)
            if live.stands_still() or not live.is_led:
                self.follow_up(live)

    def follow_up_regions(self, parallel):
        """One region may send another's machine to its end. A task around both sees that now."""
        for live in self.changed[:]:
            if parallel not in live.line()[:-1] or not self.is_lively(live) or self.is_new(live):
                continue
            has_ended = not live.stands_still() and self.notice_end(live)
            while has_ended:
                self.follow_up(live, below=parallel)
                task = live.parent
                if task.node.kind not in COMPOSITES or not self.is_lively(task):
                    break
                if task.stands_still() or task.members in ([], [live]):
                    break
                (live,) = task.members
                self.tick_as_step(live, 0)
                has_ended = not self.is_new(live) and live.ended()

    def follow_up(self, live, below=None):
        """Carry an end outwards, and run what follows it if that takes no time."""
        while True:
            if live.layers or live.node.kind in COMPOSITES:
                self.tick_member(live, None)
            parent = live.parent
            if self.is_new(live):
                return
            if not (parent and parent.node.kind in COMPOSITES):
                self.rest_if_ended(live)
            if parent is below or parent.node.kind == "machine" or not live.ended():
                return
            if parent.node.kind == "parallel" and not self.notice_end(parent) and parent.is_led:
                return
            live = parent

    # Who takes an event

    def choose(self, live, event, only):
        """What the event does at or below `live`. True stands for a bare "handled"."""
        tops = live.lively_tops()
        if live.node.kind == "parallel" and only != live.name and only in live.node.names:
            tops = [top for top in tops if only in top.node.names]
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
            for rule in wanted("defer"):
                return [Kept(event, source(rule).name)]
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

    def keep_for_suspended(self, event, live=None):
        """Keep it for the topmost suspended step that waits for it and has none, in each region."""
        live, is_kept = live or self.root, False
        for member in [] if live.stands_still() else reversed(live.members):
            if live.node.kind == "parallel" or not is_kept:
                is_kept = self.keep_for_suspended(event, member) or is_kept
        served = [each.layer for each in self.kept]
        waits = [] if live.awake or is_kept else [x for x in live.waits() if x not in served]
        if layer := self.listener(waits, event):
            self.kept.append(Kept(event, live.name, layer))
        return is_kept or bool(layer)

    def offer_again(self):
        """Offer the kept events, oldest first, and start over after each change."""
        while self.offer_due and self.root:
            self.offer_due = False
            for kept in self.kept[:]:
                keeper = self.find(kept.keeper)
                if self.offer_due or (keeper and not keeper.awake):
                    continue
                try:
                    self.on_offer = kept  # It stays in the list only to mark its place.
                    self.offer(kept, keeper)
                except Boom:
                    self.offer_due = True
                    raise
                finally:
                    self.kept = [each for each in self.kept if each is not kept]
                    self.on_offer = None

    def offer(self, kept, keeper):
        if not kept.layer:
            self.send(kept.event, kept)
        elif self.is_lively(keeper) and kept.layer in keeper.waits():
            self.finish(Finish(keeper, kept.layer, End(True)), kept.event)


def is_among(event, events):
    return event in events or (event == "Bang" and "Noise" in events)
