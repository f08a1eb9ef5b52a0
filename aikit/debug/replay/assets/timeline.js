// The ticks, and each agent's lane through them. A file gives it whole, and a game piece by piece.

const PALETTE = [
  "#5fa8e8", "#f2b04e", "#f2726f", "#6fcf97", "#b794f4",
  "#4fd1c5", "#f48fc0", "#c9d65c", "#c7a17a", "#a0aec0",
];
const MARK_KINDS = ["change", "event", "ignored", "error", "life", "task", "failure"];

class Timeline {
  constructor() {
    this.charts = [];
    this.colours = new Map();
    this.clear();
  }

  /** Forget all but the charts and their colours, as a game sends each chart only once. */
  clear() {
    Object.assign(this, { first: 0, ticks: [], times: [], walls: [], agents: [], refusals: [] });
    this.byName = new Map();
    this.openings = new Map(); // what began each frame that no tick did
    this.groups = new Set();
    this.problems = new Set();
  }

  get last() {
    return this.first + this.ticks.length - 1;
  }

  tickOf(frame) {
    return this.ticks[frame - this.first];
  }

  timeOf(frame) {
    return this.times[frame - this.first];
  }

  /** The frame that following a game shows. After a reload, that is still the last tick's. */
  get newest() {
    let frame = this.last;
    while (frame > this.first && this.openings.get(frame) === "reload") frame--;
    return frame;
  }

  /** Whether a restore came on the way to this frame. In an old recording, only a jump tells. */
  isRestoredAt(frame) {
    const step = this.tickOf(frame) - this.tickOf(frame - 1);
    return this.openings.get(frame) === "restore" || (frame > this.first && step !== 0 && step !== 1);
  }

  /** The brain that had an agent's name in a frame, or else the first to have it. */
  lifeAt({ lives }, frame) {
    return lives.findLast(({ first }) => first <= frame) ?? lives[0];
  }

  /** The frame in which that brain left the world, or Infinity. */
  leftAt(agent, frame) {
    const life = this.lifeAt(agent, frame);
    if (life) return life.left ?? Infinity;
    // An old recording only knows that a brain had stopped, and that it did not start again.
    return agent.stacks.at(-1)?.active.length ? Infinity : agent.starts.at(-1);
  }

  refusalsAt(frame) {
    return this.refusals.filter(({ first, last }) => first <= frame && frame <= last).map(({ text }) => text);
  }

  /** Every frame of a tick: a restore plays ticks again, and a long tick has several frames. */
  framesOf(tick) {
    return this.ticks.flatMap((each, at) => (each === tick ? [this.first + at] : []));
  }

  /** Which of the agent's runs of one stack holds the frame, or -1 before its first. */
  runAt(agent, frame) {
    return lastUpTo(agent.starts, frame);
  }

  stackAt(agent, frame) {
    return agent?.stacks[this.runAt(agent, frame)];
  }

  /** Take a document's lanes in place of all that is known from its first frame on. */
  add(document) {
    const joins = this.first <= document.first && document.first <= this.last + 1;
    if (!joins) Object.assign(this, { first: document.first, byName: new Map() });
    for (const column of ["ticks", "times"]) {
      this[column] = this[column].slice(0, document.first - this.first).concat(document[column]);
    }
    for (const [opening, frames] of Object.entries(document.openings)) {
      for (const frame of frames) this.openings.set(frame, opening);
    }
    this.addRefusals(document);
    if (document.walls.length) this.walls = document.walls;
    for (const problem of document.problems) if (this.problems.size < 20) this.problems.add(problem);
    for (const path of document.stacks.flatMap((stack) => stack.active)) this.colour(path);
    this.agents = document.agents.map((data) => this.extend(data, document));
    this.byName = new Map(this.agents.map((agent) => [agent.name, agent]));
  }

  addRefusals({ first, refusals }) {
    this.refusals = this.refusals.filter((each) => each.first < first);
    for (const each of this.refusals) each.last = Math.min(each.last, first - 1);
    for (const each of refusals) {
      const same = this.refusals.find(({ text, last }) => text === each.text && last === each.first - 1);
      if (same) same.last = each.last;
      else this.refusals.push(each);
    }
  }

  colour(path) {
    const index = this.colours.size;
    if (!this.colours.has(path)) {
      this.colours.set(path, PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 66%)`);
    }
  }

  extend({ name, lives, lane, flickers }, document) {
    const marks = Object.fromEntries(MARK_KINDS.map((kind) => [kind, []]));
    const agent = this.byName.get(name) ?? { name, starts: [], stacks: [], marks, flickers: [] };
    agent.lives = lives;
    for (const { group } of lives) if (group !== null) this.groups.add(group);
    const before = (frames) => lastUpTo(frames, document.first - 1) + 1;
    agent.starts.length = agent.stacks.length = before(agent.starts);
    lane.starts.forEach((start, at) => {
      const [stack, earlier] = [document.stacks[lane.stacks[at]], agent.stacks.at(-1)];
      stack.key ??= JSON.stringify(stack);
      if (stack.key === earlier?.key) return;
      agent.starts.push(start);
      agent.stacks.push(stack);
    });
    for (const kind of MARK_KINDS) {
      agent.marks[kind].length = before(agent.marks[kind]);
      for (const frame of lane.marks[kind] ?? []) agent.marks[kind].push(frame);
    }
    const known = agent.flickers.slice(-4);
    for (const flicker of flickers) {
      const same = known.find(({ first, last }) => first <= flicker.last && flicker.first <= last);
      if (same) Object.assign(same, { last: Math.max(same.last, flicker.last), text: flicker.text });
      else agent.flickers.push(flicker);
    }
    return agent;
  }

  /** Let go of what has left the game's window, but for the last frame. */
  forgetBefore(oldest) {
    const first = clamp(oldest, this.first, this.last);
    for (const column of [this.ticks, this.times]) column.splice(0, first - this.first);
    this.first = first;
    this.refusals = this.refusals.filter(({ last }) => last >= first);
    for (const frame of this.openings.keys()) if (frame < first) this.openings.delete(frame);
    for (const agent of this.agents) {
      const runs = Math.max(0, this.runAt(agent, first));
      agent.starts.splice(0, runs);
      agent.stacks.splice(0, runs);
      for (const frames of Object.values(agent.marks)) frames.splice(0, lastUpTo(frames, first - 1) + 1);
      while (agent.flickers[0]?.last < first) agent.flickers.shift();
    }
  }
}
