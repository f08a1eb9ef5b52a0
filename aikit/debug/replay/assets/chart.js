// The chosen agent's chart as nested boxes, with its awake and suspended states lit.

// A larger chart is drawn only along its active states, with a few of the members beside them.
const MAX_BOXES = 400;
const MAX_IDLE_MEMBERS = 40;

class ChartView {
  constructor(timeline, { onAsk }) {
    Object.assign(this, { timeline, onAsk, boxes: new Map() });
  }

  show(chart, stack, target, tasks = []) {
    if ($("chart").hidden) return;
    const active = new Set(stack?.states);
    const shape = chart && chart.states.length > MAX_BOXES ? stack : null;
    if (chart !== this.chart || shape !== this.shape) this.build(chart, shape && active);
    Object.assign(this, { chart, shape });
    const timers = tasks.filter(({ left }) => typeof left === "number");
    const lefts = new Map(timers.map(({ path, left }) => [path, timeLeft(left)]));
    for (const [path, box] of this.boxes) {
      const isSuspended = active.has(path) && stack.suspended.includes(path);
      box.dataset.status = active.has(path) ? (isSuspended ? "suspended" : "awake") : "inactive";
      const live = active.has(path) ? endOf(stack, path) ?? lefts.get(path) ?? "" : "";
      if (box.firstChild.lastChild.textContent !== live) box.firstChild.lastChild.textContent = live;
      box.classList.toggle("target", path === target);
      box.style.setProperty("--own", this.timeline.colours.get(path) ?? "var(--accent)");
      box.firstChild.title = `${path}: ${box.dataset.status}. Click to ask why not.`;
    }
    if (stack !== this.stack) {
      this.boxes.get(stack?.active[0])?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    this.stack = stack;
  }

  /** With `only`, the machines that are not among those paths stay closed. */
  build(chart, only) {
    this.boxes = new Map();
    const children = new Map();
    for (const path of chart?.states ?? []) {
      if (!children.get(parentOf(path))?.push(path)) children.set(parentOf(path), [path]);
    }
    const finals = new Set(chart?.finals);
    const kindsOf = (path) => own(chart.kinds, path) ?? [];
    const membersOf = (path) => {
      const all = children.get(path) ?? [];
      const room = !only ? Infinity : !path || only.has(path) ? MAX_IDLE_MEMBERS : 0;
      const drawn = all.filter((each, at) => at < room || only.has(each));
      const rest = all.length - drawn.length;
      const members = element("div", "members", ...drawn.map(box), rest ? quiet(`${rest} more`) : "");
      members.dataset.kind = kindsOf(path).at(-1) ?? "";
      return members;
    };
    const box = (path) => {
      const kinds = kindsOf(path).filter((kind) => !["machine", "step"].includes(kind));
      const notes = [...kinds, ...(finals.has(path) ? ["final"] : [])];
      const head = element("button", "", element("span", "name", nameOf(path)), ...notes.map(quiet));
      head.append(element("span", "live"));
      head.onclick = () => this.onAsk(path);
      const made = element("div", "box", head, children.has(path) ? membersOf(path) : "");
      made.classList.toggle("leaf", !children.has(path));
      made.dataset.path = path;
      this.boxes.set(path, made);
      return made;
    };
    $("chart").replaceChildren(chart ? membersOf("") : "");
  }
}
