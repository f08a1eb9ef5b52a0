// A lane of states for each agent. Only the rows in view are drawn.

const MIN_FRAMES_IN_VIEW = 20;
const MAX_IN_LEGEND = 40;
const MAX_STRIPS = 4;
const DRAG = 4; // pixels, below which a press is a click

class Lanes {
  constructor(timeline, roster, { onSeek, onChoose }) {
    Object.assign(this, { timeline, roster, onSeek, onChoose, first: timeline.first, held: [] });
    this.zoomed = null; // how many frames are in view, unless all are
    this.names = new Map();
    this.scroll = $("lanes-scroll");
    this.tones = { event: theme("text"), ignored: theme("dim"), error: theme("no"), warn: theme("warn") };

    this.scroll.onscroll = () => {
      // Whoever scrolls the chosen lane out of view wants it to stay out.
      if (this.scroll.scrollTop !== this.scrolledTo) this.keepsChosen = this.topForChosen() === this.scroll.scrollTop;
      this.draw();
    };
    for (const surface of [this.scroll, $("ruler")]) {
      surface.onpointerdown = (event) => this.press(surface, event);
      surface.onpointermove = (event) => this.move(surface, event);
      surface.onpointerup = (event) => this.release(event);
      surface.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    }
    $("zoom-in").onclick = () => this.zoom(0.5);
    $("zoom-out").onclick = () => this.zoom(2);
    new ResizeObserver(() => this.revealChosen()).observe($("lanes-view"));
  }

  get span() {
    return Math.min(this.zoomed ?? Infinity, this.timeline.ticks.length);
  }

  /** The ruler pans, and so do the lanes with Shift or the middle button. Else they seek. */
  press(surface, event) {
    const spot = this.spotAt(event);
    if (!spot || event.button > 1) return;
    const pans = surface !== this.scroll || event.shiftKey || event.button === 1;
    this.drag = { pans, x: event.clientX, first: this.first, hasMoved: false };
    surface.setPointerCapture(event.pointerId);
    if (event.button === 1) event.preventDefault();
    if (pans) return;
    if (spot.agent) this.onChoose(spot.agent.name);
    this.onSeek(spot.frame);
  }

  move(surface, event) {
    const { drag } = this;
    if (!drag || !surface.hasPointerCapture(event.pointerId)) {
      if (surface === this.scroll) surface.title = this.describe(this.spotAt(event));
    } else if (!drag.pans) {
      this.onSeek(this.frameAt(event));
    } else if ((drag.hasMoved ||= Math.abs(event.clientX - drag.x) >= DRAG)) {
      this.panTo(drag.first - ((event.clientX - drag.x) / $("lanes").clientWidth) * this.span);
    }
  }

  release(event) {
    if (this.drag?.pans && !this.drag.hasMoved && !event.button) this.onSeek(this.frameAt(event));
    this.drag = null;
  }

  /** The frame under the pointer, or past an edge, the last one in view. */
  frameAt(event) {
    const box = $("lanes-view").getBoundingClientRect();
    const frame = Math.floor(this.first + ((event.clientX - box.left) / box.width) * this.span);
    return clamp(frame, Math.ceil(this.first - 0.5), Math.floor(this.first + this.span - 0.5));
  }

  spotAt(event) {
    const box = $("lanes-view").getBoundingClientRect();
    if (event.clientX < box.left || event.clientX > box.right) return null;
    const row = Math.floor((event.clientY - box.top + this.scroll.scrollTop) / this.row);
    return { agent: this.agents[row], frame: this.frameAt(event) };
  }

  describe(spot) {
    const stack = spot && this.timeline.stackAt(spot.agent, spot.frame);
    if (!stack) return "";
    const below = this.suspendedLeaves(stack).map((path) => `, over ${path}`).join("");
    return `${spot.agent.name}, tick ${this.timeline.tickOf(spot.frame)}: ${placeOf(stack)}${below}`;
  }

  /** The top of the stack first. */
  suspendedLeaves(stack) {
    const parents = new Set(stack.suspended.map(parentOf));
    return (stack.below ??= stack.suspended.filter((path) => !parents.has(path)).reverse());
  }

  wheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 150), this.frameAt(event));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      this.pan(sideways / $("lanes").clientWidth);
    } else {
      return;
    }
    event.preventDefault();
  }

  isInView(frame) {
    return this.first <= frame + 0.5 && frame + 0.5 <= this.first + this.span;
  }

  /** Round the playhead if it is in view, and else round the middle. */
  zoom(factor, around = this.isInView(this.frame) ? this.frame + 0.5 : this.first + this.span / 2) {
    const [before, all] = [this.span, this.timeline.ticks.length];
    const span = Math.max(before * factor, MIN_FRAMES_IN_VIEW);
    this.zoomed = span < all ? span : null;
    this.moveTo(around - ((around - this.first) * this.span) / before);
  }

  /** By a share of the view. */
  pan(share) {
    this.panTo(this.first + share * this.span);
  }

  panTo(first) {
    this.moveTo(first);
    this.onPan?.();
  }

  moveTo(first) {
    this.first = clamp(first, this.timeline.first, this.timeline.last + 1 - this.span);
    this.draw();
  }

  /**
   * The view follows the playhead only when that moves, so a pan outlasts any other change. In
   * playback, it follows only a playhead that was in view.
   */
  show(name, frame, { isFollowing, isPlaying }) {
    this.listAgents();
    if (name !== this.chosen) {
      this.names.get(this.chosen)?.removeAttribute("aria-current");
      Object.assign(this, { chosen: name, held: [], keepsChosen: true });
    }
    this.names.get(name)?.setAttribute("aria-current", "true");
    const isLost = frame !== this.frame && !this.isInView(frame) && (!isPlaying || this.isInView(this.frame));
    this.frame = frame;
    this.writeLegend();
    this.first = isFollowing ? Infinity : isLost ? frame - this.span / 2 : this.first;
    this.revealChosen();
  }

  /** The nearest place to scroll to at which the chosen lane is in view. */
  topForChosen() {
    const { scrollTop, clientHeight } = this.scroll;
    const top = (this.agents ?? []).findIndex(({ name }) => name === this.chosen) * this.row;
    return top >= 0 ? clamp(scrollTop, Math.min(top, top + this.row - clientHeight), top) : scrollTop;
  }

  /** The panel's size and the list both change as a page loads, so this is done each time. */
  revealChosen() {
    if (this.keepsChosen && !this.drag) this.scroll.scrollTop = this.topForChosen();
    this.scrolledTo = this.scroll.scrollTop;
    this.moveTo(this.first);
  }

  showHeld(runs) {
    this.held = runs;
    this.draw();
    this.writeLegend();
  }

  listAgents() {
    const { agents } = this.roster;
    if (agents === this.agents) return;
    this.agents = agents;
    this.row = $("filter").hidden ? 28 : 20;
    const listed = new Set(agents.map(({ name }) => name));
    for (const [name, button] of this.names) {
      if (!listed.has(name)) this.names.delete(name) && button.remove();
    }
    let next = $("names").firstChild;
    for (const { name } of agents) {
      const button = this.names.get(name) ?? this.nameButton(name);
      if (button === next) next = next.nextSibling;
      else $("names").insertBefore(button, next);
    }
    const longest = this.timeline.agents.reduce((most, { name }) => Math.max(most, name.length), 0);
    $("names").style.setProperty("--row", `${this.row}px`);
    $("lanes-panel").style.setProperty("--names", `clamp(64px, ${longest * 9 + 24}px, 17vw)`);
  }

  /** Long names often differ only at their ends, so the style cuts off their starts. */
  nameButton(name) {
    const button = element("button", "", element("span", "", element("bdi", "", name)));
    button.title = name;
    button.onclick = () => this.onChoose(name);
    this.names.set(name, button);
    return button;
  }

  writeLegend() {
    const { colours, agents } = this.timeline;
    this.hasStrips ||= agents.some((agent) => agent.stacks.some((stack) => stack.suspended.length));
    const has = (kind) => agents.some((agent) => agent.marks[kind].length);
    const signs = [
      ["strip", "suspended, below", this.hasStrips],
      ["event", "event", has("event")],
      ["ignored", "event that nothing took", has("ignored")],
      ["error", "error", has("error")],
      ["failure", "failed step", has("failure")],
      ["flicker", "flicker", agents.some((agent) => agent.flickers.length)],
      ["held", "held back", this.held.length],
    ].filter(([, , isUsed]) => isUsed);
    const key = [colours.size, ...signs.map(([kind]) => kind)].join();
    if (key === this.legend) return;
    this.legend = key;
    const states = [...colours].slice(0, MAX_IN_LEGEND);
    $("legend-states").replaceChildren(...states.map(([path, colour]) => element("span", "", swatch(colour), path)));
    $("legend-signs").replaceChildren(...signs.map(([kind, text]) => element("span", `sign ${kind}`, text)));
  }

  draw() {
    if (!this.agents) return;
    const { pen, width, height } = blankCanvas($("lanes"));
    const scale = width / this.span;
    const view = { pen, width, scale, x: (frame) => (frame - this.first) * scale };
    const top = this.scroll.scrollTop;
    const end = Math.min(this.agents.length, (top + height) / this.row);
    for (let row = Math.floor(top / this.row); row < end; row++) {
      const [agent, y] = [this.agents[row], row * this.row - top + 2];
      this.drawStates(view, agent, y, this.row - 4);
      this.drawMarks(view, agent, "ignored", y, 2.5);
      if (agent.name === this.chosen) this.drawHeld(view, y);
      for (const kind of ["event", "error"]) this.drawMarks(view, agent, kind, y, 4);
      this.drawFailures(view, agent, y + this.row - 9);
      this.drawFlickers(view, agent, y, this.row - 4);
    }
    this.drawRuler(view);
    $("playhead").style.left = `calc(${((this.frame + 0.5 - this.first) / this.span) * 100}% - 1px)`;
    $("lanes").dataset.view = [this.first, this.first + this.span].map(Math.round);
  }

  drawStates({ pen, width, scale, x }, agent, y, height) {
    const { timeline } = this;
    let run = Math.max(0, timeline.runAt(agent, this.first));
    while (run < agent.starts.length && x(agent.starts[run]) < width) {
      const stack = agent.stacks[run];
      const left = Math.max(0, Math.floor(x(agent.starts[run])));
      const right = Math.max(left + 1, Math.floor(x(agent.starts[run + 1] ?? timeline.last + 1)));
      // Regions share the height, and each suspended state has a strip below them.
      const below = this.suspendedLeaves(stack).slice(0, MAX_STRIPS);
      const strip = below.length * 4 <= height / 2 ? 4 : 3;
      const band = (height - below.length * strip) / stack.active.length;
      stack.active.forEach((path, region) => {
        pen.fillStyle = timeline.colours.get(path);
        pen.fillRect(left, y + region * band, right - left, band);
        const name = nameOf(path);
        const room = Math.min(right, width) - left - 8;
        if (band >= 10 && room > 12 && pen.measureText(name).width < room) {
          pen.fillStyle = "#11151c";
          pen.fillText(name, left + 5, y + (region + 0.5) * band + 0.5);
        }
      });
      below.forEach((path, level) => {
        timeline.colour(path);
        pen.fillStyle = timeline.colours.get(path);
        pen.fillRect(left, y + height - (below.length - level) * strip + 1, right - left, strip - 1);
      });
      // Of the runs that share a pixel, one is drawn.
      run = Math.max(run + 1, timeline.runAt(agent, this.first + right / scale));
    }
  }

  drawHeld({ pen, width, x }, y) {
    for (const { first, last } of this.held) {
      if (x(last + 1) < 0 || x(first) > width) continue;
      const length = Math.max(3, x(last + 1) - x(first));
      pen.fillStyle = "#11151c";
      pen.fillRect(x(first) - 1, y - 2, length + 2, 7);
      pen.fillStyle = theme("held");
      pen.fillRect(x(first), y - 2, length, 5);
    }
  }

  /** Where an agent's marks of one kind are in view. Of those within `gap` pixels, one is taken. */
  placesOf({ width, scale, x }, agent, kind, gap = 4) {
    const [frames, places] = [agent.marks[kind], []];
    let at = lastUpTo(frames, this.first - 1) + 1;
    while (at < frames.length && x(frames[at]) < width) {
      places.push(x(frames[at] + 0.5));
      at = lastUpTo(frames, frames[at] + gap / scale) + 1;
    }
    return places;
  }

  drawMarks(view, agent, kind, y, size) {
    const { pen } = view;
    pen.beginPath();
    for (const middle of this.placesOf(view, agent, kind)) {
      pen.moveTo(middle - size, y - 1);
      pen.lineTo(middle + size, y - 1);
      pen.lineTo(middle, y + 1.5 * size);
      pen.closePath();
    }
    Object.assign(pen, { fillStyle: this.tones[kind], strokeStyle: "#11151c", lineWidth: 1.5 });
    pen.stroke();
    pen.fill();
  }

  /** A cross, with a dark edge so that it shows on any state's colour. */
  drawFailures(view, agent, y) {
    const { pen } = view;
    pen.beginPath();
    for (const middle of this.placesOf(view, agent, "failure", 12)) {
      for (const side of [-3, 3]) {
        pen.moveTo(middle - side, y - 3);
        pen.lineTo(middle + side, y + 3);
      }
    }
    for (const [strokeStyle, lineWidth] of [["#11151c", 5], [this.tones.error, 2]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  drawFlickers({ pen, x }, agent, y, height) {
    Object.assign(pen, { strokeStyle: this.tones.warn, lineWidth: 2 });
    for (const { first, last } of agent.flickers) {
      pen.strokeRect(x(first), y, x(last + 1) - x(first), height);
    }
  }

  /** Each restore and reload is flagged, and round ticks are labelled where there is room left. */
  drawRuler({ scale, x }) {
    const { pen, width, height } = blankCanvas($("ruler"));
    const { timeline, tones } = this;
    const decade = 10 ** Math.max(0, Math.floor(Math.log10(70 / scale)));
    const step = [1, 2, 5, 10].map((n) => n * decade).find((n) => n * scale >= 70) ?? Infinity;
    const [flags, ticks, taken] = [[], [], []];
    for (let frame = Math.floor(this.first); frame < this.first + this.span && frame <= timeline.last; frame++) {
      const [tick, opening] = [timeline.tickOf(frame), timeline.openings.get(frame)];
      if (timeline.isRestoredAt(frame)) flags.push([frame, `restored: ${tick}`, true]);
      else if (opening === "reload") flags.push([frame, "reloaded", true]);
      else if (!opening && tick % step === 0) ticks.push([frame, `${tick}`, false]);
    }
    for (const [frame, text, isFlag] of [...flags, ...ticks]) {
      const [line, length] = [x(frame + 0.5), pen.measureText(text).width + 4];
      const left = isFlag && line + length > width ? line - length - 4 : line;
      const hasRoom = taken.every(([from, to]) => to + 6 < left || left + length + 6 < from);
      pen.fillStyle = isFlag ? tones.warn : tones.ignored;
      if (hasRoom || isFlag) pen.fillRect(line, 8, 1, height - 8);
      if (hasRoom && left + length <= width) pen.fillText(text, left + 4, 14);
      if (hasRoom) taken.push([left, left + length]);
    }
  }
}
