// The recording: unpacking its blocks, and looking things up by frame.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Strings among the children become text nodes, so a user's text is never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** The canvas's context, blank, and measured in CSS pixels. */
function blankCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
    [canvas.width, canvas.height] = pixels;
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = '11px system-ui, "Liberation Sans", sans-serif';
  pen.textBaseline = "middle";
  pen.textAlign = "left";
  return { pen, width, height };
}

/** The index of the last item that is at most `value`, or -1. */
function lastUpTo(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

async function unpack(id) {
  const text = atob($(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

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

const PALETTE = [
  "#5fa8e8", "#f2b04e", "#f2726f", "#6fcf97", "#b794f4",
  "#4fd1c5", "#f48fc0", "#c9d65c", "#c7a17a", "#a0aec0",
];
const MAX_UNPACKED = 64;

class Replay {
  constructor(core) {
    Object.assign(this, core);
    this.length = core.ticks.length;
    this.colours = new Map();
    for (const path of core.stacks.flatMap((stack) => stack.active)) {
      const index = this.colours.size;
      if (!this.colours.has(path)) {
        this.colours.set(path, PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 66%)`);
      }
    }
    for (const each of [...core.agents, ...core.markers]) each.path = pointsOf(each.path, core.unit);
    this.unpacked = new Map();
  }

  /** Which of the agent's runs of one stack holds the frame, or -1 before its first. */
  runAt(agent, frame) {
    return lastUpTo(agent.starts, frame);
  }

  stackAt(agent, frame) {
    return this.stacks[agent.stacks[this.runAt(agent, frame)]];
  }

  /** The agent's scene in a frame, with its values; null before it was spawned. */
  async turnAt(index, frame) {
    const turns = await this.block(`agent-${index}`, ([frames, scenes, values]) => {
      let next = 0;
      const offsets = scenes.map((scene) => (next += this.scenes[scene].values));
      return { frames, scenes, values, offsets };
    });
    const at = lastUpTo(turns.frames, frame);
    if (at < 0) return null;
    const values = turns.values.slice(turns.offsets[at - 1] ?? 0, turns.offsets[at]);
    return { scene: this.scenes[turns.scenes[at]], values };
  }

  /** The last write to each key of a board, up to the end of a frame. */
  async boardAt(index, frame) {
    const entries = [];
    for (const key of await this.block(`board-${index}`, (keys) => keys)) {
      const at = lastUpTo(key.frames, frame);
      if (at < 0) continue;
      const age = Math.max(0, this.times[frame] - key.times[at]);
      const fresh = frame > 0 && key.frames[at] === frame;
      entries.push({ name: key.name, value: key.values[at], writer: key.writers[at], age, fresh });
    }
    return { path: this.boards[index], entries };
  }

  block(id, prepare) {
    const found = this.unpacked.get(id) ?? unpack(id).then(prepare);
    // A Map keeps its order, so the first is the one that was used longest ago.
    this.unpacked.delete(id);
    this.unpacked.set(id, found);
    if (this.unpacked.size > MAX_UNPACKED) this.unpacked.delete(this.unpacked.keys().next().value);
    return found;
  }
}
