// A lane of states for each agent. Only the rows in view are drawn, and only when the view moves.

const MIN_FRAMES_IN_VIEW = 20;
const MAX_IN_LEGEND = 40;

class Lanes {
  constructor(replay, { onSeek, onChoose }) {
    this.replay = replay;
    this.first = 0;
    this.span = replay.length;
    this.frame = 0;
    this.row = replay.agents.length > 12 ? 20 : 30;
    this.scroll = $("lanes-scroll");
    this.marks = { event: theme("text"), error: theme("no"), flicker: theme("warn") };

    $("names").style.setProperty("--row", `${this.row}px`);
    this.names = replay.agents.map((agent, index) => {
      const name = $("names").appendChild(element("button", "", agent.name));
      name.title = agent.name;
      name.onclick = () => onChoose(index);
      return name;
    });
    this.writeLegend();

    this.scroll.onscroll = () => this.draw();
    this.scroll.onpointerdown = (event) => {
      const spot = this.spotAt(event);
      if (!spot) return;
      this.scroll.setPointerCapture(event.pointerId);
      if (spot.agent) onChoose(spot.row);
      onSeek(spot.frame);
    };
    this.scroll.onpointermove = (event) => {
      if (this.scroll.hasPointerCapture(event.pointerId)) onSeek(this.frameAt(event));
      else this.scroll.title = this.describe(this.spotAt(event));
    };
    $("ruler").onpointerdown = (event) => onSeek(this.frameAt(event));
    this.scroll.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    $("zoom-in").onclick = () => this.zoom(0.5);
    $("zoom-out").onclick = () => this.zoom(2);
    new ResizeObserver(() => this.draw()).observe($("lanes-view"));
  }

  writeLegend() {
    const { colours, agents } = this.replay;
    const items = [...colours].slice(0, MAX_IN_LEGEND);
    $("legend").append(...items.map(([path, colour]) => element("span", "", swatch(colour), path)));
    const used = {
      "▾ event": [this.marks.event, (agent) => agent.marks.event.length],
      "▾ error": [this.marks.error, (agent) => agent.marks.error.length],
      "▭ flicker": [this.marks.flicker, (agent) => agent.flickers.length],
    };
    for (const [text, [colour, has]] of Object.entries(used)) {
      if (agents.some(has)) $("legend").appendChild(element("span", "", text)).style.color = colour;
    }
  }

  frameAt(event) {
    const box = $("lanes-view").getBoundingClientRect();
    const frame = Math.floor(this.first + ((event.clientX - box.left) / box.width) * this.span);
    return clamp(frame, 0, this.replay.length - 1);
  }

  spotAt(event) {
    const box = $("lanes-view").getBoundingClientRect();
    if (event.clientX < box.left || event.clientX > box.right) return null;
    const row = Math.floor((event.clientY - box.top + this.scroll.scrollTop) / this.row);
    return { row, agent: this.replay.agents[row], frame: this.frameAt(event) };
  }

  describe(spot) {
    const stack = spot?.agent && this.replay.stackAt(spot.agent, spot.frame);
    if (!stack) return "";
    return `${spot.agent.name}, tick ${this.replay.ticks[spot.frame]}: ${placeOf(stack)}`;
  }

  wheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -50, 50) / 150), this.frameAt(event));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      this.moveTo(this.first + (sideways / $("lanes").clientWidth) * this.span);
    } else {
      return;
    }
    event.preventDefault();
  }

  zoom(factor, around = this.frame) {
    const { length } = this.replay;
    const span = clamp(this.span * factor, Math.min(MIN_FRAMES_IN_VIEW, length), length);
    const first = around - ((around - this.first) * span) / this.span;
    this.span = span;
    this.moveTo(first);
  }

  moveTo(first) {
    this.first = clamp(first, 0, this.replay.length - this.span);
    this.draw();
  }

  show(agent, frame) {
    this.frame = frame;
    if (agent !== this.chosen) {
      this.names[this.chosen]?.removeAttribute("aria-current");
      this.names[agent]?.setAttribute("aria-current", "true");
      this.names[agent]?.scrollIntoView({ block: "nearest" });
      this.chosen = agent;
    }
    if (frame < this.first || frame + 1 > this.first + this.span) this.moveTo(frame - this.span / 2);
    else this.placePlayhead();
  }

  placePlayhead() {
    const left = ((this.frame + 0.5 - this.first) / this.span) * 100;
    Object.assign($("playhead").style, { left: `calc(${left}% - 1px)`, width: "2px" });
  }

  draw() {
    const { pen, width, height } = blankCanvas($("lanes"));
    const scale = width / this.span;
    const view = { pen, width, scale, x: (frame) => (frame - this.first) * scale };
    const top = this.scroll.scrollTop;
    const end = Math.min(this.replay.agents.length, (top + height) / this.row);
    for (let row = Math.floor(top / this.row); row < end; row++) {
      const [agent, y] = [this.replay.agents[row], row * this.row - top + 2];
      this.drawStates(view, agent, y, this.row - 4);
      this.drawMarks(view, agent, y, this.row - 4);
    }
    this.drawRuler(view);
    this.placePlayhead();
  }

  drawStates({ pen, width, scale, x }, agent, y, height) {
    const { replay } = this;
    let run = Math.max(0, replay.runAt(agent, this.first));
    while (run < agent.starts.length && x(agent.starts[run]) < width) {
      const stack = replay.stacks[agent.stacks[run]];
      const left = Math.max(0, Math.floor(x(agent.starts[run])));
      const right = Math.max(left + 1, Math.floor(x(agent.starts[run + 1] ?? replay.length)));
      // Regions share the height, and a strip below shows what is suspended.
      const below = stack.suspended.findLast((path) => replay.colours.has(path));
      const band = (height - (below ? 4 : 0)) / stack.active.length;
      stack.active.forEach((path, region) => {
        pen.fillStyle = replay.colours.get(path);
        pen.fillRect(left, y + region * band, right - left, band);
        const name = nameOf(path);
        if (band >= 10 && right - left > 20 && pen.measureText(name).width < right - left - 8) {
          pen.fillStyle = "#11151c";
          pen.fillText(name, left + 5, y + (region + 0.5) * band + 0.5);
        }
      });
      if (below) {
        pen.fillStyle = replay.colours.get(below);
        pen.fillRect(left, y + height - 3, right - left, 3);
      }
      // Of the runs that share a pixel, one is drawn.
      run = Math.max(run + 1, replay.runAt(agent, this.first + right / scale));
    }
  }

  drawMarks({ pen, width, scale, x }, agent, y, height) {
    for (const kind of ["event", "error"]) {
      const frames = agent.marks[kind];
      pen.beginPath();
      let at = lastUpTo(frames, this.first - 1) + 1;
      while (at < frames.length && x(frames[at]) < width) {
        const middle = x(frames[at] + 0.5);
        pen.moveTo(middle - 4, y - 1);
        pen.lineTo(middle + 4, y - 1);
        pen.lineTo(middle, y + 6);
        pen.closePath();
        at = lastUpTo(frames, frames[at] + 4 / scale) + 1;
      }
      Object.assign(pen, { fillStyle: this.marks[kind], strokeStyle: "#11151c", lineWidth: 1.5 });
      pen.stroke();
      pen.fill();
    }
    Object.assign(pen, { strokeStyle: this.marks.flicker, lineWidth: 2 });
    for (const { first, last } of agent.flickers) {
      pen.strokeRect(x(first), y, x(last + 1) - x(first), height);
    }
  }

  /** Round ticks are labelled, and a place where a restore made them jump is flagged. */
  drawRuler({ scale, x }) {
    const { pen, width, height } = blankCanvas($("ruler"));
    const { ticks } = this.replay;
    const decade = 10 ** Math.max(0, Math.floor(Math.log10(70 / scale)));
    const step = [1, 2, 5, 10].map((n) => n * decade).find((n) => n * scale >= 70) ?? Infinity;
    const [dim, warn] = [theme("dim"), theme("warn")];
    let free = 0;
    for (let frame = Math.floor(this.first); frame < this.first + this.span; frame++) {
      const jumps = frame > 0 && ticks[frame] !== ticks[frame - 1] + 1;
      if (frame >= ticks.length || (!jumps && ticks[frame] % step)) continue;
      const [left, text] = [x(frame + 0.5), jumps ? `restored: ${ticks[frame]}` : `${ticks[frame]}`];
      const right = left + 4 + pen.measureText(text).width;
      pen.fillStyle = jumps ? warn : dim;
      if (jumps) pen.clearRect(left, 0, right - left, height);
      if (jumps || left >= free) pen.fillRect(left, 8, 1, height - 8);
      if ((jumps || left >= free) && right <= width) pen.fillText(text, left + 4, 14);
      free = Math.max(free, right + 6);
    }
  }
}
