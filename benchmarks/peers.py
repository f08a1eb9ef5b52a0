"""The tick workload on other libraries.

Each gets its cheapest route: one shared definition where it allows one, a reused event, and the
update called directly, outside the library, when no rule has fired.
"""

import pysm
import statemachine
import transitions
from sismic import model as sismic
from sismic.interpreter import Interpreter

from benchmarks.guards import ENDS, FLEE, FUNCTIONS, NAMES, PATROL, STATES, Guard, outcome
from benchmarks.harness import Contender

UPDATES = {cls.__name__: cls().update for cls in STATES}
# None of them ranks a wildcard before a state's own rules, so ANY is spelled out for each source.
RULES = [
    (source, target, index)
    for index, (only, target) in enumerate(ENDS)
    for source in ([only] if only else [name for name in NAMES if name != FLEE])
]
PYSM_CONDITIONS = [
    lambda g: lambda state, event: g.hp <= 0.0,
    lambda g: lambda state, event: g.distance < 30.0 and not g.hp < 10.0,
    lambda g: lambda state, event: g.distance < 10.0 and not g.hp < 5.0,
    lambda g: lambda state, event: g.distance > 200.0,
    lambda g: lambda state, event: g.distance > 15.0 and not g.hp < 5.0,
    lambda g: lambda state, event: g.hp >= 20.0 and not g.distance < 30.0,
]


def pysm_machine(guard, *, deep=False):
    """pysm keeps the current state in the definition, so each agent needs its own."""
    root, states = pysm.StateMachine("guard"), {name: pysm.State(name) for name in NAMES}
    patrol, chase, attack, flee = states.values()
    tree = {root: [patrol, chase, attack, flee]}
    if deep:
        alive, calm, combat = map(pysm.StateMachine, ("alive", "calm", "combat"))
        tree = {root: [alive], alive: [calm, combat], calm: [patrol, flee], combat: [chase, attack]}
    for parent, children in tree.items():
        for child in children:
            parent.add_state(child, initial=child is children[0])
    for source, target, index in RULES:
        condition = PYSM_CONDITIONS[index](guard)
        states[source].parent.add_transition(
            states[source], states[target], ["poll"], condition=condition
        )
    root.initialize()
    return root


def with_pysm(distances, ticks, *, deep=False):
    agents = [(pysm_machine(guard, deep=deep), guard) for guard in map(Guard, distances)]
    poll = pysm.Event("poll")

    def run():
        for _ in range(ticks):
            for machine, guard in agents:
                before = machine._leaf_state  # the public property walks to the root first
                machine.dispatch(poll)
                if machine._leaf_state is before:
                    UPDATES[before.name](guard, 1.0)

    return Contender(
        run, len(agents) * ticks, lambda: [outcome(m.leaf_state.name, g) for m, g in agents]
    )


class Model:
    def __init__(self, distance):
        self.distance, self.hp, self.effort = distance, 20.0, 0.0


for _index, _function in enumerate(FUNCTIONS):
    setattr(Model, f"rule{_index}", _function)


def with_transitions(distances, ticks):
    models = [Model(distance) for distance in distances]
    rules = [["poll", source, target, f"rule{index}"] for source, target, index in RULES]
    transitions.Machine(models, list(NAMES), PATROL, rules, auto_transitions=False)

    def run():
        for _ in range(ticks):
            for model in models:
                if not model.poll():
                    UPDATES[model.state](model, 1.0)

    return Contender(run, len(models) * ticks, lambda: [outcome(m.state, m) for m in models])


class GuardChart(statemachine.StateMachine):
    allow_event_without_transition = True

    Patrol = statemachine.State(initial=True)
    Chase = statemachine.State()
    Attack = statemachine.State()
    Flee = statemachine.State()
    poll = (
        Flee.from_(Patrol, Chase, Attack, cond="rule0")
        | Patrol.to(Chase, cond="rule1")
        | Chase.to(Attack, cond="rule2")
        | Chase.to(Patrol, cond="rule3")
        | Attack.to(Chase, cond="rule4")
        | Flee.to(Patrol, cond="rule5")
    )


def with_statemachine(distances, ticks):
    agents = [(GuardChart(model), model) for model in map(Model, distances)]

    def run():
        for _ in range(ticks):
            for machine, model in agents:
                before = model.state
                machine.send("poll")
                if model.state == before:
                    UPDATES[before](model, 1.0)

    return Contender(run, len(agents) * ticks, lambda: [outcome(m.state, m) for _, m in agents])


def with_sismic(distances, ticks):
    chart = sismic.Statechart("guard")
    chart.add_state(sismic.CompoundState("root", initial=PATROL), None)
    for name in NAMES:
        chart.add_state(sismic.BasicState(name), "root")
    for source, target, index in RULES:
        chart.add_transition(
            sismic.Transition(source, target, guard=f"g.rule{index}()", priority=-index)
        )
    models = [Model(distance) for distance in distances]
    agents = [
        (Interpreter(chart, initial_context={"g": m}, ignore_contract=True), m) for m in models
    ]
    for interpreter, model in agents:
        model.state = interpreter.execute_once().entered_states[-1]

    def run():
        for _ in range(ticks):
            for interpreter, model in agents:
                step = interpreter.execute_once()
                if step is None:
                    UPDATES[model.state](model, 1.0)
                else:
                    model.state = step.entered_states[-1]

    return Contender(run, len(agents) * ticks, lambda: [outcome(m.state, m) for m in models])
