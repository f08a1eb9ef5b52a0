"""What a Lua hook costs, confined and trusted, and how soon a runaway script is stopped."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from attrs import define

from aikit import StateMachine
from aikit.files import ScriptError, lua_state
from benchmarks.harness import Contender, ns, race, table, times

HOOKS = {
    "does nothing": "",
    "moves the agent": "self.ran = (self.ran or 0) + dt  ctx.x = ctx.x + dt",
    "draws a number": "ctx.x = math.random()",
    "adds 1,000 numbers": "local sum = 0  for i = 1, 1000 do sum = sum + i end  ctx.x = sum",
    "matches a pattern": "ctx.x = tonumber(('speed = 12'):match('%w+ = (%d+)'))",
}
RUNAWAYS = {
    "an endless loop": "while true do end",
    "an endless loop over the context": "while true do ctx.x = ctx.x + 1 end",
    "an endless loop over long text": "local s = ('x'):rep(5e6)  while true do s:upper() end",
    "a memory bomb": "local s = 'x'  while true do s = s .. s end",
    "a slow pattern": "string.find(('a'):rep(60), ('a*'):rep(12) .. 'b')",
}


@define
class Runner:
    x: float = 0.0


def started(folder, body, count, *, trusted=False):
    path = folder / "hook.lua"
    path.write_text(f"function update(self, ctx, dt) {body} end", encoding="utf-8")
    machine = StateMachine("runner", lua_state(path, trusted=trusted))
    return [machine.start(Runner(), seed=seed) for seed in range(count)]


def ticking(brains):
    def run():
        for brain in brains:
            brain.tick(1)

    return Contender(run, len(brains), lambda: [brain.ctx.x for brain in brains])


def costs(size, folder):
    for title, body in HOOKS.items():
        contenders = {
            name: ticking(started(folder, body, size.guards, trusted=name == "trusted"))
            for name in ("confined", "trusted")
        }
        confined, trusted = race(contenders, size.rounds).values()
        yield [title, ns(confined), ns(trusted), times(confined, trusted)]


def stops(folder):
    for title, body in RUNAWAYS.items():
        [brain] = started(folder, body, 1)
        began = process_time()
        try:
            brain.tick(1)
        except ScriptError:
            yield [title, f"{process_time() - began:.2f} s"]
        else:
            raise SystemExit(f"{title} was not stopped")


def report(size):
    with TemporaryDirectory() as name:
        header = ["A tick whose Lua hook", "Confined", "Trusted", "Ratio"]
        table("Lua hooks", header, costs(size, Path(name)))
        table("Runaway scripts", ["A script with", "Stopped in"], stops(Path(name)))
