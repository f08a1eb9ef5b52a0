// One agent in one tick: its stack, its rules, what happened, and its blackboard.

const MARKS = { true: "✓", false: "✗", null: "–" };
const ORDER = { fires: -1, false: 1, waiting: 2, done: 3, suspended: 4, inactive: 5 };
const MAX_BOARDS = 20;

const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
const placeOf = (stack) => stack.active.join(" + ") || "stopped";
const quiet = (text) => element("span", "quiet", text);

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/** A value, short. One that rounding would make look exact is marked, since it may be a near miss. */
function valueText(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return `${value}`;
  const digits = Math.abs(value) < 1e4 ? value.toPrecision(5) : value.toFixed(1);
  const short = Number(digits);
  return short !== value && digits.endsWith("00") ? `≈${short}` : `${short}`;
}

/** A text's pieces, with the values in place of {0}, {1}... */
function filled(template, values) {
  return template.split(/(\{\{|\}\}|\{\d+\})/).map((piece, at) => {
    if (at % 2 === 0) return piece;
    if (piece.length === 2) return piece[0];
    const value = values[Number(piece.slice(1, -1))];
    return Object.assign(element("b", "", valueText(value)), { title: value });
  });
}

class Inspector {
  constructor(replay) {
    this.replay = replay;
    this.latest = 0;
    $("boards-panel").hidden = !replay.boards.length;
  }

  async show(index, frame, target) {
    const { replay } = this;
    const agent = replay.agents[index];
    if (!agent) {
      $("agent").textContent = "No agents were recorded";
      return;
    }
    // An agent that is bound to no board may still hold one, so it is shown them all.
    const visible = agent.boards.length ? agent.boards : [...replay.boards.keys()];
    const request = ++this.latest;
    const [turn, ...boards] = await Promise.all([
      replay.turnAt(index, frame),
      ...visible.slice(0, MAX_BOARDS).map((board) => replay.boardAt(board, frame)),
    ]);
    if (request !== this.latest) return;

    const stack = turn && replay.stacks[turn.scene.after];
    const chart = replay.charts[(stack ?? replay.stacks[agent.stacks[0]]).chart];
    const start = agent.starts[replay.runAt(agent, frame)];
    $("agent").textContent = agent.name;
    $("machine").textContent = chart.name;
    $("since").textContent = start ? `since tick ${replay.ticks[start]}` : "";
    this.offerTargets(chart, target);
    this.showStack(stack);
    this.showRules(agent, turn, chart, chart.states.includes(target) ? target : "");
    this.showNotes(agent, turn, frame);
    this.showBoards(agent, boards, visible.length - boards.length);
    document.body.dataset.shown = `${index}:${frame}`;
  }

  offerTargets(chart, target) {
    if (chart !== this.chart) {
      this.chart = chart;
      const options = chart.states.map((path) => new Option(path, path));
      $("why").replaceChildren(new Option("choose a state…", ""), ...options);
    }
    $("why").value = chart.states.includes(target) ? target : "";
  }

  /** Each machine's members with the top one first, as a stack is drawn. */
  showStack(stack) {
    if (!stack?.states.length) {
      $("stack").replaceChildren(quiet(stack ? "Stopped." : "Not spawned yet."));
      return;
    }
    const rowsBelow = (prefix, depth) => {
      const members = stack.states.filter((path) => path === prefix + nameOf(path));
      const isStack = members.some((path) => stack.suspended.includes(path));
      return (isStack ? members.reverse() : members).flatMap((path) => {
        const isSuspended = stack.suspended.includes(path);
        const colour = this.replay.colours.get(path) ?? "var(--line)";
        const row = element("div", isSuspended ? "state suspended" : "state", swatch(colour));
        row.append(element("span", "name", nameOf(path)), isSuspended ? quiet("suspended") : "");
        row.style.marginLeft = `${depth * 16}px`;
        return [row, ...rowsBelow(`${path}/`, depth + 1)];
      });
    };
    $("stack").replaceChildren(...rowsBelow("", 0));
  }

  showRules(agent, turn, chart, target) {
    let verdicts = turn ? turn.scene.verdicts.map((index) => this.replay.verdicts[index]) : [];
    $("answer").hidden = !(turn && target);
    if (turn && target) {
      const judged = new Set(verdicts.map((verdict) => verdict.rule));
      const others = chart.rules.filter((_, index) => !judged.has(index)).map(Inspector.inactive);
      verdicts = [...verdicts, ...others].filter((verdict) => Object.hasOwn(verdict.leads, target));
      $("answer").textContent = this.answer(agent, turn.scene, target, verdicts);
    }
    verdicts.sort((a, b) => (ORDER[a.status] ?? 0) - (ORDER[b.status] ?? 0));
    const cards = verdicts.map((verdict) => Inspector.card(verdict, turn.values, target));
    const none = target ? "No rule leads there." : "No rule applies.";
    $("rules").replaceChildren(...(cards.length ? cards : [quiet(none)]));
  }

  answer({ name }, scene, target, verdicts) {
    const before = this.replay.stacks[scene.before];
    if (!before.states.length) return `${name} was stopped.`;
    if (before.states.includes(target) && !before.suspended.includes(target)) {
      return `${name} was in ${target} already.`;
    }
    if (verdicts.some((verdict) => verdict.status === "fires")) return `${name} entered ${target}.`;
    return `${name} was in ${placeOf(before)}, not ${target}.`;
  }

  static inactive({ title, sources, when, leads }) {
    const reason = `${sources.join(", ")} ${sources.length > 1 ? "are" : "is"} not active`;
    const literal = (text) => text.replace(/[{}]/g, "$&$&");
    const terms = when ? [{ depth: 0, holds: null, text: literal(when) }] : [];
    return { title, status: "inactive", reason: literal(reason), terms, leads };
  }

  static card(verdict, values, target) {
    const how = target && verdict.leads[target];
    const card = element(
      "div",
      "rule",
      element("div", "title", verdict.title, how ? quiet(` (${how})`) : ""),
      element("div", "reason", ...filled(verdict.reason, values)),
    );
    card.dataset.status = verdict.status;
    for (const { depth, holds, text } of verdict.terms) {
      const words = element("span", "", ...filled(text, values));
      const term = element("div", "term", element("span", "mark", MARKS[holds]), words);
      term.dataset.holds = holds;
      term.style.marginLeft = `${depth * 16}px`;
      if (holds === null) term.title = "Not evaluated";
      card.append(term);
    }
    return card;
  }

  showNotes(agent, turn, frame) {
    const notes = (turn?.scene.notes ?? []).map(({ kind, text }) => [kind, filled(text, turn.values)]);
    for (const { first, last, text } of agent.flickers) {
      if (first <= frame && frame <= last) notes.push(["flicker", [text]]);
    }
    const rows = notes.map(([kind, pieces]) => {
      const row = element("div", "note", element("span", "kind", kind));
      row.append(element("span", "text", ...pieces));
      row.dataset.kind = kind;
      return row;
    });
    $("notes").replaceChildren(...(rows.length ? rows : [quiet("No change and no event.")]));
  }

  showBoards(agent, boards, hidden) {
    const tables = boards.filter((board) => board.entries.length).map(({ path, entries }) => {
      const heads = [path, "value", "age", "writer"].map((text) => element("th", "", text));
      const rows = entries.map(({ name, value, age, writer, fresh }) => element(
        "tr",
        fresh ? "fresh" : "",
        element("td", "", name),
        element("td", "value", value === null ? quiet("no value") : valueText(value)),
        element("td", "", value === null ? "" : `${Number(age.toFixed(3))}`),
        element("td", "", writer),
      ));
      return element("table", "", element("tr", "", ...heads), ...rows);
    });
    const remarks = [
      tables.length ? "" : "Nothing has been written yet.",
      tables.length && !agent.boards.length ? `${agent.name} is bound to no board; these are all.` : "",
      hidden ? `${hidden} more are not shown.` : "",
    ];
    $("boards").replaceChildren(...tables, quiet(remarks.join(" ")));
  }
}
