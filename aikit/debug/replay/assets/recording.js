// Looking things up in one document: the whole of a file, or a game's answer about a few frames.

const MAX_UNPACKED = 64;
const MAX_BOARDS = 20;

/** A path's points by frame, with NaN where it is off the map. */
function pointsOf(path, unit) {
  const sum = (steps) => {
    const points = new Float64Array(steps.length);
    let at = 0;
    for (let index = 0; index < steps.length; index++) {
      points[index] = steps[index] === null ? NaN : (at += steps[index]) * unit;
    }
    return points;
  };
  return { first: path.first, x: sum(path.x), y: sum(path.y) };
}

class Recording {
  /** `columns(table, index)` gives the long columns of an agent or a board. */
  constructor(document, columns = async (table, index) => document[table][index]) {
    Object.assign(this, document);
    this.columns = columns;
    this.unread = new Set(document.unread);
    this.indices = new Map(document.agents.map(({ name }, index) => [name, index]));
    for (const each of [...this.agents, ...this.markers]) each.points = pointsOf(each.path, this.unit);
  }

  async activitiesOf(name) {
    if (!this.indices.has(name)) return { frames: [], scenes: [] };
    const columns = await this.columns("agents", this.indices.get(name));
    let next = 0;
    columns.ends ??= columns.scenes.map((number) => (next += this.scenes[number].values));
    return columns;
  }

  /** What an agent did in a frame, with its values; null before it was spawned. */
  async activityAt(name, frame) {
    const { frames, scenes, orders, values, ends, tasks } = await this.activitiesOf(name);
    const at = lastUpTo(frames, frame);
    if (at < 0) return null;
    return {
      ...this.sceneOf(scenes[at]),
      ...this.standingAt(tasks, frame),
      values: values.slice(ends[at - 1] ?? 0, ends[at]),
      order: orders[at],
    };
  }

  sceneOf(number) {
    const { before, after, notes, verdicts, answers, findings } = this.scenes[number];
    return {
      before: this.stacks[before],
      after: this.stacks[after],
      notes,
      verdicts: verdicts.map((each) => this.verdicts[each]),
      answers: answers.map((each) => this.verdicts[each]),
      findings: this.findings[findings],
    };
  }

  /** How an agent stood as a frame ended: the rows of its `tasks`, and the `asides` that they give. */
  standingAt(tasks, frame) {
    const timers = (number) => this.standings[number].filter((row) => row.kind === "timer").length;
    let next = 0;
    tasks.ends ??= tasks.standings.map((number) => (next += timers(number)));
    const at = lastUpTo(tasks.frames, frame);
    if (at < 0) return { tasks: [], asides: NO_ASIDES };
    const [number, lefts] = [tasks.standings[at], tasks.values.slice(tasks.ends[at - 1] ?? 0, tasks.ends[at])];
    let timer = 0;
    return {
      tasks: this.standings[number].map((row) => (row.kind === "timer" ? { ...row, left: lefts[timer++] } : row)),
      asides: { ...this.asides[number], lefts },
    };
  }

  /** Add to `runs` each stretch of frames in which a rule that leads to `target` was held back. */
  async findHeld(name, target, runs) {
    const { frames, scenes } = await this.activitiesOf(name);
    const end = this.first + this.ticks.length;
    frames.forEach((first, at) => {
      if (!isHeldBack(this.sceneOf(scenes[at]), target)) return;
      const last = (frames[at + 1] ?? end) - 1;
      if (runs.at(-1)?.last >= first - 1) runs.at(-1).last = last;
      else runs.push({ first, last });
    });
    return runs;
  }

  /**
   * An agent's boards in a frame. Each key has the entry that the agent `found`, which is the last
   * before `order`, and the frame's entries `earlier` and `later` than that.
   */
  async boardsAt(name, frame, order) {
    const bindings = this.agents[this.indices.get(name)]?.bindings ?? [];
    const { bound = [], wrote = [] } = bindings.findLast((each) => each.frame <= frame) ?? {};
    // An agent that is bound to no board may still hold one, so it is shown them all.
    const all = [...new Set(bound.length ? [...bound, ...wrote] : [...wrote, ...this.boards.keys()])];
    const boards = await Promise.all(all.slice(0, MAX_BOARDS).map(async (index) => {
      const { keys } = await this.columns("boards", index);
      const known = keys.map((key) => this.keyAt(key, frame, order ?? Infinity));
      return { path: this.boards[index].path, keys: known.filter((key) => key.found || key.later.length) };
    }));
    return { boards, isBound: bound.length > 0, isCut: all.length > MAX_BOARDS || this.isCut };
  }

  keyAt(key, frame, order) {
    const entry = (at) => ({
      frame: key.frames[at], order: key.orders[at], kind: key.kinds[at], time: key.times[at],
      value: key.values[at], mutable: key.mutable[at], writer: key.writers[at],
      confidence: key.confidences[at] ?? null, lasts: key.lasts[at] ?? null,
    });
    const [before, end] = [lastUpTo(key.frames, frame - 1), lastUpTo(key.frames, frame)];
    const during = Array.from({ length: end - before }, (_, at) => entry(before + 1 + at));
    const earlier = during.filter((each) => each.order < order);
    const found = earlier.at(-1) ?? (before < 0 ? null : entry(before));
    const later = during.filter((each) => each.order >= order);
    return { name: key.name, found, earlier, later, isRead: !this.unread.has(frame) };
  }
}

/** The recording that the page itself holds. A `GameSource` has the same methods. */
class FileSource {
  static async open() {
    const core = await FileSource.unpack("core");
    return new FileSource(core);
  }

  static async unpack(id) {
    const text = atob($(id).textContent);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  }

  constructor(core) {
    this.timeline = new Timeline();
    this.timeline.charts = core.charts;
    this.timeline.add(core);
    this.recording = new Recording(core, (table, index) => this.block(`${table}-${index}`));
    this.blocks = new Map();
  }

  /** A recording that has this agent in this frame, or null if there is none to be had. */
  async recordingOf() {
    return this.recording;
  }

  /** The `runs` in which a rule to `target` was held back, which are known up to the frame `until`. */
  async heldRuns(name, target) {
    if (this.held?.name !== name || this.held.target !== target) {
      const runs = await this.recording.findHeld(name, target, []);
      this.held = { name, target, runs, until: Infinity };
    }
    return this.held;
  }

  block(id) {
    const found = this.blocks.get(id) ?? FileSource.unpack(id);
    // A Map keeps its order, so the first is the one that was used longest ago.
    this.blocks.delete(id);
    this.blocks.set(id, found);
    if (this.blocks.size > MAX_UNPACKED) this.blocks.delete(this.blocks.keys().next().value);
    return found;
  }
}
