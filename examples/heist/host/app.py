"""The window and the keys."""

import os
from pathlib import Path

import pygame
from pygame import Surface

from examples.heist.autopilot import autopilot
from examples.heist.game import DT, Controls
from examples.heist.geometry import Vec
from examples.heist.guard import doing
from examples.heist.host import hud, scenery
from examples.heist.host.overlay import Overlay
from examples.heist.host.stage import Stage
from examples.heist.session import Session
from examples.heist.things import Item

SIZE = 1280, 720
POLL_EVERY, NOTICE_TIME, LONGEST_FRAME = 0.2, 3.0, 0.1

_MOVES = {
    Vec(0, -1): {pygame.K_w, pygame.K_UP},
    Vec(0, 1): {pygame.K_s, pygame.K_DOWN},
    Vec(-1, 0): {pygame.K_a, pygame.K_LEFT},
    Vec(1, 0): {pygame.K_d, pygame.K_RIGHT},
}
_RUN = {pygame.K_LSHIFT, pygame.K_RSHIFT}
_THROW_KEYS = {pygame.K_SPACE: Item.COIN, pygame.K_f: Item.FLASH}
_THROW_BUTTONS = {pygame.BUTTON_LEFT: Item.COIN, pygame.BUTTON_RIGHT: Item.FLASH}


class App:
    def __init__(self, screen: Surface, session: Session, *, overlay: bool = False) -> None:
        self.screen, self.session = screen, session
        self.running, self.paused, self.shows_overlay = True, True, overlay
        self.overlay = Overlay()
        self.notice = ""
        self._notice_left = self._owed = self._since_poll = 0.0
        self._held: set[int] = set()
        self._throw: tuple[Item | None, Vec | None] = None, None
        self._pointer: tuple[int, int] | None = None
        level = session.game.level
        layers = scenery.paint(level)
        self._stages = [
            Stage(screen.subsurface(0, hud.BAR, level.width * t, level.height * t), level, layers)
            for t in (32, 24)
        ]

    @property
    def stage(self) -> Stage:
        """The small one makes room for the overlay."""
        return self._stages[self.shows_overlay]

    def frame(self, seconds: float) -> None:
        for event in pygame.event.get():
            self._handle(event)
        self._notice_left -= seconds
        self._since_poll += seconds
        if self._since_poll >= POLL_EVERY:
            self._since_poll = 0.0
            self._tell(self.session.poll())
        # The game takes fixed steps, so that it plays the same at any frame rate.
        self._owed = 0.0 if self.paused else self._owed + min(seconds, LONGEST_FRAME)
        may_step = self.session.may_step()
        while may_step and self._owed > DT / 2:
            self._owed -= DT
            self.session.step(self._controls())
            may_step = self._owed <= DT / 2 or self.session.may_step()
        if not may_step:
            self._owed = 0.0
            self.notice, self._notice_left = "Paused by the inspector", POLL_EVERY
        self.draw()

    def draw(self) -> None:
        game, view = self.session.game, self.stage.screen
        self.stage.draw(game)
        if self._pointer and not self.paused and game.scene.outcome is None:
            self.stage.draw_aim(game, self._pointer)
        hud.status_bar(self.screen, game)
        if self.shows_overlay:
            self.overlay.draw(self.screen, self.stage, game)
        elif game.scene.outcome is None and self.paused:
            hud.briefing(view)
        if game.scene.outcome is not None:
            hud.ending(view, game)
        if self.session.problem:
            hud.problem(view, self.session.problem)
        if self._notice_left > 0:
            hud.notice(view, self.notice)
        elif self.paused and self.shows_overlay:
            hud.notice(view, "Paused")

    def _tell(self, text: str | None) -> None:
        if text:
            self.notice, self._notice_left = text, NOTICE_TIME

    def _controls(self) -> Controls:
        move = sum((way for way, keys in _MOVES.items() if keys & self._held), Vec())
        (item, aim), self._throw = self._throw, (None, None)
        return Controls(move, run=bool(_RUN & self._held), throw=item, aim=aim)

    def _handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            self.running = False
        elif event.type == pygame.KEYDOWN:
            self._held.add(event.key)
            self._press(event.key)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type in (pygame.MOUSEMOTION, pygame.WINDOWLEAVE):
            self._pointer = event.pos if event.type == pygame.MOUSEMOTION else None
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button in _THROW_BUTTONS:
            view = self.stage.screen
            on_stage = view.get_rect(topleft=view.get_abs_offset()).collidepoint(event.pos)
            if on_stage and not self.paused:
                self._throw = _THROW_BUTTONS[event.button], self.stage.place(event.pos)

    def _press(self, key: int) -> None:
        session, names = self.session, list(self.session.game.guards)
        commands = {
            pygame.K_F5: session.quick_save,
            pygame.K_F9: session.quick_load,
            pygame.K_F2: session.write_replay,
            pygame.K_r: session.restart,
        }
        if key in commands:
            self._tell(commands[key]())
        elif any(key in keys for keys in _MOVES.values()):
            self.paused = False
        elif key in _THROW_KEYS and not self.paused:
            self._throw = _THROW_KEYS[key], None
        elif key == pygame.K_p:
            self.paused = not self.paused
        elif key == pygame.K_TAB:
            self.shows_overlay = not self.shows_overlay
        elif 0 <= key - pygame.K_1 < len(names):
            self.overlay.guard, self.shows_overlay = names[key - pygame.K_1], True
        elif key in (pygame.K_q, pygame.K_e):
            self.overlay.turn_target(1 if key == pygame.K_e else -1, self.session.states)
        elif key == pygame.K_ESCAPE:
            self.running = False


def open_window(flags: int = 0) -> Surface:
    pygame.display.init()
    pygame.font.init()
    pygame.display.set_caption("Heist")
    return pygame.display.set_mode(SIZE, flags)


def play(session: Session, *, overlay: bool) -> None:
    app = App(open_window(pygame.SCALED | pygame.RESIZABLE), session, overlay=overlay)
    clock = pygame.Clock()
    while app.running:
        app.frame(clock.tick(60) / 1000)
        pygame.display.flip()
    pygame.display.quit()


def play_scripted(session: Session, frames: int, screenshot: Path | None, *, overlay: bool) -> str:
    """Let the script play with no window, and say how it went. Watched, it plays in real time."""
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    app = App(open_window(), session, overlay=overlay)
    app.paused = False
    clock = pygame.Clock()
    while frames and not pygame.event.peek(pygame.QUIT):
        if session.may_step():
            session.step(autopilot(session.game))
            frames -= 1
        clock.tick(1 / DT if session.inspector else 0)
    if screenshot is not None:
        # With nobody to choose, the overlay asks about the guard that is nearest to attacking.
        guards = session.game.guards.values()
        waiting = [brain.name for brain in guards if doing(brain) == "Circle"]
        app.overlay.guard = (*waiting, app.overlay.guard)[0]
        app.draw()
        with screenshot.open("wb") as file:
            pygame.image.save(app.screen, file, "png")
    scene = session.game.scene
    outcome = "still inside" if scene.outcome is None else scene.outcome.value
    summary = f"{session.game.world.time:.1f} s: {outcome}, with health {scene.thief.health}"
    return "\n".join(filter(None, [summary, session.problem]))
