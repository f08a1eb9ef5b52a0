"""What the guards think: their stacks, their squads' boards, and why one is not in a state."""

from collections.abc import Iterator
from typing import Any

from attrs import define
from pygame import Rect, Surface, draw

from aikit import AikitError, Brain
from aikit.blackboard import Blackboard, Key
from aikit.debug import why_not
from examples.heist.game import Game
from examples.heist.geometry import Vec
from examples.heist.guard import ATTACKERS, LAST_KNOWN, SEEN, Guard
from examples.heist.host import paint
from examples.heist.host.paint import DIM, GREEN, GREY, NIGHT, SQUADS, WHITE, Colour, write
from examples.heist.host.stage import Stage
from examples.heist.level import POSTS

ROWS = 7  # of a report, in one column


@define
class Overlay:
    guard: str = POSTS[0].name
    target: str = "hunt/Attack"

    def turn_target(self, by: int, states: tuple[str, ...]) -> None:
        at = states.index(self.target) if self.target in states else 0
        self.target = states[(at + by) % len(states)]

    def draw(self, screen: Surface, stage: Stage, game: Game) -> None:
        self._label_guards(stage, game)
        view = stage.screen.get_rect(topleft=stage.screen.get_abs_offset())
        side = Rect(view.right, view.top, screen.width - view.right, screen.height - view.top)
        below = Rect(0, view.bottom, view.width, screen.height - view.bottom)
        screen.fill(NIGHT, side)
        screen.fill(NIGHT, below)
        for index, (name, board) in enumerate(game.squads.items()):
            area = Rect(side.x, side.y + index * side.height // 2, side.width, side.height // 2)
            self._squad(_panel(screen, area, SQUADS[name]), board, game)
        self._why_not(_panel(screen, below, paint.EDGE), game.guards[self.guard])

    def _label_guards(self, stage: Stage, game: Game) -> None:
        chosen = game.guards[self.guard].ctx
        route = [stage.pixel(Vec.centre(cell)) for cell in chosen.post.route]
        for waypoint in route:
            draw.aacircle(stage.screen, SQUADS[chosen.post.squad], waypoint, 4, 2)
        draw.aacircle(stage.screen, WHITE, stage.pixel(chosen.body.at), 0.7 * stage.tile, 1)
        for name, brain in game.guards.items():
            x, y = stage.pixel(brain.ctx.body.at + Vec(0, 1.15))
            write(stage.screen, name, 18, NIGHT, center=(x + 1, y + 1))
            write(stage.screen, name, 18, WHITE, center=(x, y))

    def _squad(self, panel: Surface, board: Blackboard, game: Game) -> None:
        write(panel, f"{board.name.upper()} SQUAD", 24, SQUADS[board.name], topleft=(8, 6))
        for row, (key, text) in enumerate(_entries(board)):
            write(panel, key, 19, DIM, topleft=(8, 32 + 19 * row))
            write(panel, text, 19, WHITE, topleft=(92, 32 + 19 * row))
        y = 96
        for number, (name, brain) in enumerate(game.guards.items(), 1):
            if brain.ctx.post.squad == board.name:
                area = Rect(0, y, panel.width, 68)
                if name == self.guard:
                    draw.rect(panel, (34, 41, 66), area, border_radius=6)
                _guard(panel, area, number, brain)
                y += area.height + 2

    def _why_not(self, panel: Surface, brain: Brain[Guard]) -> None:
        question = f'why_not({brain.name}, "{self.target}")'
        call = write(panel, question, 22, paint.GOLD, topleft=(8, 4))
        write(panel, "1-6: guard    Q, E: state", 18, DIM, topright=(panel.width - 8, 6))
        try:
            report = why_not(brain, self.target)
        except AikitError as error:  # an edit has removed that state
            write(panel, str(error), 19, GREY, panel.width - 16, topleft=(8, 32))
            return
        write(panel, report.summary, 22, WHITE, topleft=(call.right + 16, 4))
        lines = [line for verdict in report.verdicts for line in str(verdict).splitlines()]
        width = panel.width // (1 if len(lines) <= ROWS else 2) - 16
        x, y = 8, 30
        for line in lines:
            image = paint.lettering(line, 20, _colour(line), width)
            if y + image.height > panel.height:
                x, y = x + width + 16, 30
            y = panel.blit(image, (x, y)).bottom + 2


def _panel(screen: Surface, area: Rect, edge: Colour) -> Surface:
    paint.card(screen, area.inflate(-10, -10), paint.mix(edge, paint.EDGE, 0.5))
    return screen.subsurface(area.inflate(-24, -24))


def _entries(board: Blackboard) -> Iterator[tuple[str, str]]:
    fading: list[Key[Any]] = [SEEN, LAST_KNOWN]
    for key in fading:
        yield key.name, f"{board[key]}, {board.age(key):.1f} s ago" if key in board else "-"
    pool = board[ATTACKERS]
    yield ATTACKERS.name, f"{pool.free} of {pool.capacity} free"


def _guard(panel: Surface, area: Rect, number: int, brain: Brain[Guard]) -> None:
    body, colour = brain.ctx.body, paint.mood(brain)[0]
    write(panel, f"{number}  {brain.name}", 22, WHITE, topleft=(8, area.y + 9))
    for x, name, share, fill in (
        (84, "suspicion", body.suspicion, paint.AMBER),
        (204, "nerve", body.nerve / 100, paint.VIOLET),
    ):
        label = write(panel, name, 17, DIM, topleft=(x, area.y + 11))
        paint.meter(panel, Rect(label.right + 6, area.y + 14, 44, 5), share, fill)
    x = 8
    for name in (*brain.stack[:-1], brain.active[0]):
        awake = name == brain.active[0]
        image = paint.lettering(name, 19, NIGHT if awake else GREY)
        chip = Rect(x, area.y + 35, image.width + 12, 22)
        draw.rect(panel, colour if awake else paint.EDGE, chip, border_radius=5)
        panel.blit(image, image.get_rect(center=chip.center))
        x = chip.right + 4


def _colour(line: str) -> Colour:
    marks = {"[yes]": GREEN, "[no]": (255, 140, 140), "[-]": DIM}
    return marks.get(line.split(maxsplit=1)[0], GREY) if line.strip() else GREY
