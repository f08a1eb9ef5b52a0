// One agent in one tick: its stack, its rules, and what happened.

const MARKS = { true: "✓", false: "✗", null: "–" };
const ORDER = { fires: -1, false: 1, waiting: 2, done: 3, suspended: 4, inactive: 5 };
const MAX_NOTES = 100;

class Details {
  constructor(timeline) {
    this.timeline = timeline;
    this.boards = new BoardsView(timeline);
  }

  /** `moment` has the `activity` and the `boards`, or is null if they cannot be had. */
  show(agent, frame, chart, target, moment, excuse) {
    const stack = this.timeline.stackAt(agent, frame);
    $("agent").textContent = $("agent").title = agent.name;
    $("machine").textContent = chart.name;
    $("since").textContent = this.since(agent, frame);
    this.offerTargets(chart, target);
    this.showStack(stack);
    this.showRules(agent, moment?.activity, chart, target);
    this.showTasks(moment?.activity?.tasks ?? [], stack, chart);
    this.showNotes(agent, frame, moment);
    if (moment) {
      this.boards.show(agent.name, frame, moment.activity?.order ?? null, chart, moment.boards);
    } else {
      $("rules").replaceChildren(quiet(excuse));
      for (const id of ["notes", "boards", "boards-when"]) $(id).replaceChildren();
    }
  }

  /** Ticks from before a restore are of another past, so they are not named. */
  since(agent, frame) {
    const { timeline } = this;
    const start = agent.starts[timeline.runAt(agent, frame)];
    for (let at = frame; at > Math.max(start, timeline.first); at--) {
      if (timeline.jumpsAt(at)) return "since the restore";
    }
    return start > timeline.first ? `since tick ${timeline.tickOf(start)}` : "";
  }

  offerTargets(chart, target) {
    if (chart !== this.chart) {
      this.chart = chart;
      const options = chart.states.map((path) => new Option(path, path));
      $("why").replaceChildren(new Option("choose a state…", ""), ...options);
    }
    if ($("why").value !== target) $("why").value = target;
  }

  /** Each machine's members, with the top of its stack first. */
  showStack(stack) {
    if (!stack?.active.length) {
      $("stack").replaceChildren(quiet(stack ? "Stopped." : "Not spawned yet."));
      return;
    }
    const isSuspended = (path) => stack.suspended.includes(path);
    const membersOf = (parent) => {
      const members = stack.states.filter((path) => parentOf(path) === parent);
      const isStack = members.some((path) => isSuspended(path) !== isSuspended(members.at(-1)))
        || (isSuspended(parent) && (own(this.chart.kinds, parent)?.at(-1) ?? "machine") === "machine");
      return (isStack ? members.reverse() : members).flatMap((path, at) => {
        const inside = membersOf(path);
        const colour = this.timeline.colours.get(path) ?? "var(--line)";
        const state = element("span", "state", inside.length ? "" : swatch(colour), nameOf(path));
        const group = element("span", "group", state, ...inside);
        state.classList.toggle("suspended", isSuspended(path));
        if (isSuspended(path) && !isSuspended(parent)) group.append(quiet("suspended"));
        if (endOf(stack, path)) group.append(quiet(endOf(stack, path)));
        return [at ? quiet(isStack ? "over" : "and") : "", group];
      });
    };
    // A task that has no step is itself the state.
    const root = stack.states.length ? "" : element("span", "group", element("span", "state", this.chart.name));
    $("stack").replaceChildren(root, ...membersOf(""), quiet(endOf(stack, "") ?? ""));
  }

  showRules(agent, activity, chart, target) {
    // Each step of a task has a verdict, which is of interest only when it is asked for.
    let verdicts = activity?.verdicts.filter(({ kind }) => target || kind !== "step") ?? [];
    if (activity && target) {
      const judged = new Set(verdicts.map((verdict) => verdict.rule));
      const others = chart.rules.filter((_, index) => !judged.has(index)).map(Details.inactive);
      verdicts = [...verdicts, ...others].filter((verdict) => wayTo(verdict, target, chart) !== undefined);
    }
    say("answer", activity && target ? Details.answer(agent, activity, target, verdicts) : "");
    const rank = (verdict) => (verdict.held ? 0 : ORDER[verdict.status] ?? 0);
    verdicts = [...verdicts].sort((a, b) => rank(a) - rank(b));
    const isAsleep = (verdict) => !target && !verdict.held && rank(verdict) >= ORDER.done;
    const card = (verdict) => Details.card(verdict, activity.values, target && wayTo(verdict, target, chart));
    const [awake, asleep] = [verdicts.filter((each) => !isAsleep(each)), verdicts.filter(isAsleep)];
    const none = target ? "No rule leads there." : "No rule applies.";
    $("rules").replaceChildren(...(awake.length ? awake.map(card) : [quiet(none)]));
    $("asleep").hidden = !asleep.length;
    say("asleep-count", `${counted(asleep.length, "rule")} of states that are not awake`);
    $("asleep-rules").replaceChildren(...asleep.map(card));
  }

  static answer({ name }, { before, after }, target, verdicts) {
    if (!before.active.length) return `${name} was stopped.`;
    if (isAwake(before, target)) return `${name} was in ${target} already.`;
    const enters = ({ status, leads }) => status === "fires" && Object.hasOwn(leads, target);
    if (isAwake(after, target) || verdicts.some(enters)) return `${name} entered ${target}.`;
    return `${name} was in ${placeOf(before)}, not ${target}.`;
  }

  static inactive({ title, sources, when, leads }) {
    const reason = `${sources.join(", ")} ${sources.length > 1 ? "are" : "is"} not active`;
    const literal = (text) => text.replace(/[{}]/g, "$&$&");
    const terms = when ? [{ depth: 0, holds: null, text: literal(when) }] : [];
    return { title, status: "inactive", reason: literal(reason), terms, leads };
  }

  static card(verdict, values, how) {
    const card = element("div", "rule", element("div", "title", verdict.title, how ? quiet(` (${how})`) : ""));
    // The marks of a condition that does not hold say so already.
    if (verdict.status !== "false" || !verdict.terms.length) {
      card.append(element("div", "reason", ...filled(verdict.reason, values)));
    }
    card.dataset.status = verdict.status;
    card.classList.toggle("held", Boolean(verdict.held));
    card.append(...Details.terms(verdict.terms, values));
    return card;
  }

  static terms(terms, values) {
    return terms.map(({ depth, holds, text }) => {
      const words = element("span", "", ...filled(text, values));
      const term = element("div", "term", element("span", "mark", MARKS[holds]), words);
      term.dataset.holds = holds;
      term.style.marginLeft = `${depth * 16}px`;
      if (holds === null) term.title = "Not evaluated";
      return term;
    });
  }

  /** As the tick ended: the running step, what is held and kept, and then the tasks further out. */
  showTasks(rows, stack, chart) {
    const groups = [];
    for (const row of rows) {
      const mark = { chosen: "✓", option: "·", out: "✗" }[row.kind];
      const verb = { claim: "holds ", kept: "keeps " }[row.kind] ?? "";
      const name = element("span", "name", nameOf(row.path) || chart.name);
      const line = element("div", "task", name, element("span", "", verb + row.text));
      if (mark) line.prepend(element("span", "mark", mark));
      if (typeof row.left === "number") line.append(element("b", "", timeLeft(row.left)));
      if (row.kind === "timer" && stack.suspended.includes(row.path)) line.append(quiet("suspended"));
      if (row.kind === "failed" && !endOf(stack, row.path)) line.append(quiet("when it last ended"));
      Object.assign(line, { title: row.path }).dataset.kind = row.kind;
      const isRunning = ["task", "timer"].includes(row.kind);
      const last = groups.at(-1);
      // A state that is a step, a loop and a choice at once has one line for them all.
      if ((isRunning || row.kind === "pick") && last?.isRunning && last.path === row.path) {
        last.lines[0].append(quiet("·"), ...[...line.children].slice(1));
      } else if (mark && last) last.lines.push(line);
      else groups.push({ isRunning, path: row.path, lines: [line] });
    }
    const [innermost = [], ...outer] = groups.filter((group) => group.isRunning).reverse();
    const lines = [innermost, groups.filter((group) => !group.isRunning), outer]
      .flat().flatMap((group) => group.lines);
    if (lines.length) $("tasks-panel").hidden = false;
    $("tasks").replaceChildren(...(lines.length ? lines : [quiet("No task is running.")]));
  }

  /** The writes that the agent found come before its own doings, and the rest after. */
  showNotes(agent, frame, moment) {
    const keys = moment?.boards.boards.flatMap((board) => board.keys) ?? [];
    const writes = (part) => keys
      .flatMap((key) => key[part].filter(({ kind }) => kind === "write").map((entry) => ({ key, entry })))
      .sort((a, b) => a.entry.order - b.entry.order)
      .map(({ key, entry }) => ["write", () => [`${key.name} ${entry.value === null ? "" : "= "}`, ...writeView(entry)]]);
    const { notes = [], values } = moment?.activity ?? {};
    const doings = notes.map(({ kind, text }) => [kind, () => [
      ...filled(text, values), kind === "ignored" ? quiet(" (nothing took it)") : "",
    ]]);
    const flickers = agent.flickers.filter(({ first, last }) => first <= frame && frame <= last);
    const lines = [
      ...writes("earlier").slice(-MAX_NOTES), ...doings, ...writes("later").slice(0, MAX_NOTES),
      ...flickers.map(({ text }) => ["flicker", () => [text]]),
    ];
    const rows = lines.map(([kind, pieces]) => {
      const label = element("span", "kind", kind === "ignored" ? "event" : kind);
      const row = element("div", "note", label, element("span", "text", ...pieces()));
      row.dataset.kind = kind;
      return row;
    });
    const left = writes("earlier").length + doings.length + writes("later").length + flickers.length - lines.length;
    if (left) rows.push(quiet(`${counted(left, "more write")} not shown.`));
    $("notes").replaceChildren(...(rows.length ? rows : [quiet("No change, event or write.")]));
  }
}
