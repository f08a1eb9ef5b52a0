// Where everyone was, with y pointing down as on a screen.

const TRAIL_FRAMES = 60;
const MAX_NAMED = 24;

function pointAt({ first, x, y }, frame) {
  return Number.isFinite(x[frame - first]) ? [x[frame - first], y[frame - first]] : null;
}

class MapView {
  constructor(timeline, roster, { onChoose }) {
    Object.assign(this, { timeline, roster });
    this.clear();
    this.colours = { text: theme("text"), dim: theme("dim"), back: theme("panel") };
    $("map").onclick = ({ offsetX, offsetY }) => {
      const away = (dot) => Math.hypot(dot.x - offsetX, dot.y - offsetY);
      const [nearest] = this.dots.filter((dot) => away(dot) < 20).sort((a, b) => away(a) - away(b));
      if (nearest) onChoose(nearest.name);
    };
    new ResizeObserver(() => this.show(this.chosen, this.frame)).observe($("map"));
  }

  clear() {
    Object.assign(this, { recording: null, dots: [], xs: [Infinity, -Infinity], ys: [Infinity, -Infinity] });
  }

  get isEmpty() {
    return this.xs[0] > this.xs[1];
  }

  /** The map holds the walls, and every point that has been seen. */
  take(recording) {
    if (recording === this.recording) return;
    this.recording = recording;
    const paths = [...(recording?.agents ?? []), ...(recording?.markers ?? [])].map((each) => each.points);
    const corners = (axis) => this.timeline.walls.map((wall) => wall.filter((_, at) => at % 2 === axis));
    const seen = (ends) => (ends[0] > ends[1] ? [] : ends);
    this.xs = MapView.extent([seen(this.xs), ...paths.map((path) => path.x), ...corners(0)]);
    this.ys = MapView.extent([seen(this.ys), ...paths.map((path) => path.y), ...corners(1)]);
  }

  static extent(columns) {
    let [low, high] = [Infinity, -Infinity];
    for (const column of columns) {
      for (let at = 0; at < column.length; at++) {
        if (column[at] < low) low = column[at];
        if (column[at] > high) high = column[at];
      }
    }
    return [low, high];
  }

  show(chosen, frame) {
    Object.assign(this, { chosen, frame });
    if (this.isEmpty || $("map").hidden) return;
    const { pen, width, height } = blankCanvas($("map"));
    const [[left, right], [top, bottom]] = [this.xs, this.ys];
    const fit = Math.min((width - 48) / (right - left), (height - 72) / (bottom - top));
    const scale = Number.isFinite(fit) ? fit : 1;
    this.pen = pen;
    this.project = ([x, y]) => [
      width / 2 + (x - (left + right) / 2) * scale,
      height / 2 + (y - (top + bottom) / 2) * scale,
    ];
    Object.assign(pen, { lineJoin: "round", lineCap: "round", textAlign: "center" });
    this.labels = [];
    this.drawWalls();
    if (!this.recording) return;
    this.drawAgents();
    this.drawMarkers();
    this.drawLabels();
  }

  drawWalls() {
    const { pen } = this;
    Object.assign(pen, { fillStyle: "#333e50", strokeStyle: "#333e50" });
    for (const wall of this.timeline.walls) {
      pen.beginPath();
      for (let at = 0; at < wall.length; at += 2) pen.lineTo(...this.project(wall.slice(at, at + 2)));
      const isSolid = wall[0] === wall.at(-2) && wall[1] === wall.at(-1);
      if (isSolid) pen.fill();
      pen.lineWidth = isSolid ? 2 : 4;
      pen.stroke();
    }
  }

  drawAgents() {
    const { pen, timeline, recording, frame } = this;
    const areFew = timeline.agents.length <= MAX_NAMED;
    this.dots = [];
    for (const { name, points } of recording.agents) {
      const point = pointAt(points, frame);
      if (!point) continue;
      const [x, y] = this.project(point);
      const stack = timeline.stackAt(timeline.byName.get(name), frame);
      const colour = timeline.colours.get(stack?.active[0]) ?? this.colours.dim;
      if (areFew || name === this.chosen) this.drawTrail(points, colour);
      this.dots.push({ name, x, y, colour });
    }
    const radius = areFew ? 8 : 4.5;
    MapView.fanOut(this.dots, radius);
    const isChosen = (dot) => dot.name === this.chosen;
    for (const dot of this.dots.sort((a, b) => isChosen(a) - isChosen(b))) {
      pen.beginPath();
      pen.arc(dot.x, dot.y, radius, 0, 2 * Math.PI);
      pen.fillStyle = dot.colour;
      pen.strokeStyle = isChosen(dot) ? this.colours.text : this.colours.back;
      pen.lineWidth = isChosen(dot) ? 6 : 3;
      pen.globalAlpha = isChosen(dot) || this.roster.names.has(dot.name) ? 1 : 0.2;
      pen.stroke();
      pen.fill();
      pen.globalAlpha = 1;
      if (areFew || isChosen(dot)) this.labels.unshift(dot);
    }
  }

  /** Dots on one spot, as on a grid, are set round it so that each can be seen and clicked. */
  static fanOut(dots, radius) {
    const spots = new Map();
    for (const dot of dots) {
      const spot = `${Math.round(dot.x)},${Math.round(dot.y)}`;
      if (!spots.get(spot)?.push(dot)) spots.set(spot, [dot]);
    }
    for (const crowd of [...spots.values()].filter((each) => each.length > 1)) {
      crowd.forEach((dot, at) => {
        dot.x += 1.2 * radius * Math.sin((2 * Math.PI * at) / crowd.length);
        dot.y -= 1.2 * radius * Math.cos((2 * Math.PI * at) / crowd.length);
      });
    }
  }

  drawMarkers() {
    const { pen, recording } = this;
    for (const { name, points: path } of recording.markers) {
      const point = pointAt(path, this.frame);
      if (!point) continue;
      const [x, y] = this.project(point);
      pen.beginPath();
      for (const [dx, dy] of [[0, -7], [7, 0], [0, 7], [-7, 0]]) pen.lineTo(x + dx, y + dy);
      pen.fillStyle = this.colours.text;
      pen.fill();
      if (recording.markers.length > MAX_NAMED) continue;
      this.drawTrail(path, this.colours.text);
      this.labels.push({ name, x, y });
    }
  }

  drawTrail(path, colour) {
    const { pen } = this;
    pen.beginPath();
    for (let frame = this.frame; frame > this.frame - TRAIL_FRAMES; frame--) {
      const point = pointAt(path, frame);
      if (!point) break;
      pen.lineTo(...this.project(point));
      if (this.timeline.isRestoredAt(frame)) break; // nobody walked from there to here
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: 2, globalAlpha: 0.35 });
    pen.stroke();
    pen.globalAlpha = 1;
  }

  /** Each name takes the first place around its dot that is clear of dots and of other names. */
  drawLabels() {
    const { pen } = this;
    const taken = this.labels.map(({ x, y }) => ({ x, y, half: 8 }));
    Object.assign(pen, { fillStyle: this.colours.text, strokeStyle: this.colours.back, lineWidth: 3 });
    const [width, buttons] = [$("map").clientWidth, $("views").offsetLeft + $("views").offsetWidth];
    for (const { name, x, y } of this.labels) {
      const half = pen.measureText(name).width / 2 + 2;
      const places = [[0, -19], [0, 20], [half + 13, 0], [-half - 13, 0], [0, -33], [0, 34]]
        .map(([dx, dy]) => ({ x: x + dx, y: y + dy, half }));
      const isClear = (place) => taken.every(
        (other) => Math.abs(other.x - place.x) >= other.half + half || Math.abs(other.y - place.y) >= 14,
      );
      // The buttons for the views lie over the top left corner.
      const isInSight = (place) => place.x - half >= 0 && place.x + half <= width
        && place.y >= (place.x - half < buttons ? 36 : 7);
      const place = places.filter(isInSight).find(isClear) ?? places[0];
      taken.push(place);
      pen.strokeText(name, place.x, place.y);
      pen.fillText(name, place.x, place.y);
    }
  }
}
