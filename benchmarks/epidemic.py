"""The outbreak example written for Mesa, with the same count grid and the same rules."""

import math

import mesa

from examples.outbreak.model import RECOVERY, STRIDE, inside

HEALTHY, SPREADING, ISOLATING, RECOVERED = range(4)


class Walker(mesa.Agent):
    def __init__(self, model, x, y, state):
        super().__init__(model)
        self.x, self.y, self.state = x, y, state
        model.spreaders[int(y)][int(x)] += state == SPREADING

    def step(self):
        model, state, draw = self.model, self.state, self.model.random.random
        row, column = model.spreaders[int(self.y)], int(self.x)
        if state == HEALTHY:
            if row[column] and draw() < 1 - math.exp(-model.contact * row[column] * model.dt):
                self.state = SPREADING
                row[column] += 1
                return
        elif state != RECOVERED:
            if state == SPREADING:
                row[column] -= 1
            if draw() < model.recovery:
                self.state = RECOVERED
                return
            if state == ISOLATING or draw() < model.isolation:
                self.state = ISOLATING
                return
        reach = model.reach
        self.x = inside(self.x + (2 * draw() - 1) * reach, model.side)
        self.y = inside(self.y + (2 * draw() - 1) * reach, model.side)
        if state == SPREADING:
            model.spreaders[int(self.y)][int(self.x)] += 1


class Town(mesa.Model):
    def __init__(self, scenario):
        super().__init__(rng=scenario.seed)
        self.side, self.dt = scenario.side, 1 / scenario.ticks_a_day
        self.spreaders = [[0] * self.side for _ in range(self.side)]
        self.contact = scenario.infections * self.side**2 / scenario.walkers
        self.reach = STRIDE * math.sqrt(self.dt)
        self.recovery = 1 - (1 - RECOVERY) ** self.dt
        self.isolation = 1 - (1 - scenario.caution) ** self.dt
        for number in range(scenario.walkers):
            x, y = (self.random.uniform(0, self.side) for _ in range(2))
            Walker(self, x, y, SPREADING if number < scenario.first_cases else HEALTHY)

    def step(self):
        self.agents.do("step")

    def healthy(self):
        return sum(agent.state == HEALTHY for agent in self.agents)
