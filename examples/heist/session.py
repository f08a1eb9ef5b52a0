"""The kit's tools around a game: live reload, quick-save, quick-load, replays, the inspector."""

from pathlib import Path

from aikit import AikitError, saves
from aikit.debug import Inspector, Recorder
from aikit.files import Watcher
from examples.heist.game import Controls, Game
from examples.heist.states import MACHINE_FILE, catalog
from examples.heist.things import Noise

REPLAY_TICKS = 60 * 60


class Session:
    """Its commands return a line for the player. A full disk or a bad file never ends the game."""

    def __init__(self, folder: Path, *, machine_file: Path = MACHINE_FILE, seed: int = 1) -> None:
        self.save_file, self.replay_file = folder / "heist-save.json", folder / "heist-replay.html"
        self._watcher = Watcher(machine_file, catalog)
        self._seed = seed
        self._fault: str | None = None
        self.inspector: Inspector | None = None
        self._begin()

    @property
    def problem(self) -> str | None:
        """What is wrong with the machine's file, for as long as it is."""
        return self._fault if self._watcher.error is None else str(self._watcher.error)

    @property
    def states(self) -> tuple[str, ...]:
        """The paths of the machine's states, as the file has them now."""
        return self._watcher.machine.paths

    def inspect(self) -> Inspector:
        self.inspector = Inspector(self.recorder, title="Heist")
        return self.inspector

    def may_step(self) -> bool:
        """False while the inspector's page has paused the game. Ask in every frame."""
        return self.inspector is None or self.inspector.poll()

    def step(self, controls: Controls) -> None:
        try:
            self.game.step(controls)
        except ExceptionGroup as group:
            # An edit can load well and fail only when it runs. The other guards had their tick.
            first = group.exceptions[0]
            self._fault = "\n".join([repr(first), *getattr(first, "__notes__", ())])

    def poll(self) -> str | None:
        """Look for an edit of the machine's file."""
        if not self._watcher.poll():
            return None
        self._fault = None
        return "Reloaded the guards' machine"

    def restart(self) -> str:
        self.recorder.close()
        for name in self.game.guards:
            self.game.world.despawn(name)
        self._begin()
        if self.inspector:
            self.inspector.follow(self.recorder)
        return "A new night"

    def quick_save(self) -> str:
        try:
            saves.dump(saves.save(self.game.world, types=[Noise]), self.save_file)
        except (OSError, AikitError) as error:
            return f"Not saved: {error}"
        return f"Saved to {self.save_file}"

    def quick_load(self) -> str:
        try:
            saves.restore(self.game.world, saves.load(self.save_file), types=[Noise])
        except FileNotFoundError:
            return "There is no quick-save yet"
        except (OSError, AikitError) as error:
            return f"Not loaded: {error}"
        return f"Loaded {self.save_file}"

    def write_replay(self) -> str:
        try:
            self.recorder.write_replay(self.replay_file, title="Heist")
        except OSError as error:
            return f"No replay: {error}"
        return f"Wrote {self.replay_file}"

    def _begin(self) -> None:
        self.game = game = Game(self._watcher.machine, seed=self._seed)
        self.recorder = Recorder(
            game.world,
            window=REPLAY_TICKS,
            position=lambda ctx: ctx.body.at,
            markers=lambda: {"thief": game.scene.thief.at, "diamond": game.scene.diamond},
            walls=[(x, y, 1, 1) for x, y in sorted(game.level.solid)],
        )
