// The boards as the chosen agent found them, with what became of each value later in the tick.

const MAX_KEYS = 200;
const SHORT_VALUE = 28;
const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/g;
const LONG_NUMBER = /(?<![\w.])\d+\.\d{5,}(?:e[-+]?\d+)?(?![\w.])/g;

/** A value's text in the pieces between which a line may break, with long numbers rounded. */
function piecesOf(value) {
  if (typeof value !== "string") return [valueText(value)];
  const masked = value.replace(QUOTED, (text) => "_".repeat(text.length));
  const starts = [0, ...[...masked.matchAll(/, /g)].map((found) => found.index + 2)];
  return starts.map((start, at) => value.slice(start, starts[at + 1]).replace(
    LONG_NUMBER,
    (digits, index) => (masked[start + index] === "_" ? digits : valueText(Number(digits))),
  ));
}

/** `used` has the names that rules mention. With `next`, a piece that differs there says so. */
function valueView(value, used = new Set(), next = value) {
  if (value === null) return element("span", "value", quiet("no value"));
  const [pieces, others] = [piecesOf(value), piecesOf(next)];
  const view = element("span", "value", ...pieces.map((text, at) => {
    const piece = element("span", "piece", text);
    piece.classList.toggle("used", used.has(text.match(/(\w+)=/)?.[1]));
    if (others[at] !== text) {
      const [, start, old, end] = text.match(/^((?:.*=)?[([{]*)(.*?)([)\]}]*(?:, )?)$/s);
      const other = others[at];
      const fits = other.startsWith(start) && other.endsWith(end);
      const next = fits ? other.slice(start.length, other.length - end.length) : other.replace(/, $/, "");
      piece.replaceChildren(start + old, element("span", "next", ` → ${next}`), end);
    }
    return piece;
  }));
  view.title = value === next ? value : `${value}\n→ ${next}`;
  return view;
}

/** What an entry of the kind "write" did. */
function writeView({ value, writer }) {
  if (value !== null) return [valueView(value), quiet(`, by ${writer}`)];
  return [writer ? `deleted by ${writer}` : "expired"];
}

/** A fact's confidence falls in a line, to 0 at the end of the time that it `lasts`. */
function confidenceText({ confidence, lasts }, age) {
  return `${Number((confidence * Math.max(0, lasts ? 1 - age / lasts : 1)).toFixed(2))}`;
}

class BoardsView {
  constructor(timeline) {
    this.timeline = timeline;
  }

  show(name, frame, order, chart, { boards, isBound, isCut }) {
    if (chart !== this.chart) {
      this.chart = chart;
      this.used = new Set(chart.rules.flatMap((rule) => rule.when.match(/\w+/g) ?? []));
    }
    const filled = boards.filter((board) => board.keys.length);
    if (filled.length) $("boards-panel").hidden = false;
    say("boards-when", order === null ? "at the end of this tick" : `as ${name} found it`);
    const parts = filled.flatMap(({ path, keys }) => [
      element("h4", "", path),
      ...keys.slice(0, MAX_KEYS).map((key) => this.row(key, frame, order)),
    ]);
    const remarks = [
      filled.length ? "" : "Nothing has been written yet.",
      filled.length && !isBound ? `${name} is bound to no board, so any may be its own.` : "",
      isCut || filled.some(({ keys }) => keys.length > MAX_KEYS) ? "There are more keys than are shown." : "",
    ];
    $("boards").replaceChildren(...parts, quiet(remarks.join(" ").trim()));
  }

  row({ name, found, later, isRead }, frame, order) {
    const value = found?.value ?? null;
    const changes = later.filter((entry) => entry.kind !== "read");
    const last = changes.at(-1);
    const inPlace = changes.length && value !== null && changes.every(({ kind }) => kind === "changed");
    const isAlike = inPlace && piecesOf(last.value).length === piecesOf(value).length;
    const view = valueView(value, this.used, isAlike ? last.value : value);
    const facts = element("span", "facts");
    if (value !== null) {
      const age = Math.max(0, this.timeline.timeOf(frame) - found.time);
      if (found.confidence !== null) facts.append(`confidence ${confidenceText(found, age)}, `);
      facts.append(`age ${Number(age.toFixed(3))}`, found.writer ? `, by ${found.writer}` : "");
    }
    const row = element("div", "entry", element("span", "key", name), view, facts);
    if (value !== null && found.mutable) view.append(this.whenRead(found, frame, isRead && order !== null));
    if (last && !isAlike) row.append(this.then(changes));
    row.classList.toggle("long", view.textContent.length > SHORT_VALUE);
    row.classList.toggle("fresh", found?.frame === frame && found.kind === "write");
    row.dataset.key = name;
    return row;
  }

  /** An object can change with no write, so it is known only for when it was read. */
  whenRead(found, frame, isRead) {
    if (found.frame === frame) return element("span", "read", "read in this tick");
    if (isRead) return element("span", "read", "read as this tick began");
    const { timeline } = this;
    const tick = timeline.tickOf(found.frame);
    const text = tick === undefined ? `read before tick ${timeline.ticks[0]}` : `read at tick ${tick}`;
    return element("span", "read late", text);
  }

  then(changes) {
    const last = changes.findLast(({ kind }) => kind !== "changed") ?? changes.at(-1);
    const how = { changed: ", in place", found: last.value === null ? "" : ", with no write" }[last.kind];
    return element("div", "then", "then ", ...(how === undefined ? writeView(last) : [valueView(last.value), how]));
  }
}
