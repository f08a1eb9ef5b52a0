// One agent in one tick: its stack, its rules, and what happened.

const MARKS = { true: "✓", false: "✗", null: "–" };
const ASLEEP = ["done", "suspended", "inactive"];
const MAX_NOTES = 100;

class Details {
  constructor(timeline) {
    this.timeline = timeline;
    this.boards = new BoardsView(timeline);
    const headings = [...document.querySelectorAll(".enlarge")];
    for (const heading of headings) {
      heading.title = "Give this part all the room, or share it again";
      heading.onclick = () => {
        const wasLarge = heading.getAttribute("aria-pressed") === "true";
        for (const each of headings) each.setAttribute("aria-pressed", each === heading && !wasLarge);
      };
    }
  }

  /** `moment` has the `activity` and the `boards`, or is null if they cannot be had. */
  show(agent, frame, chart, wanted, moment, excuse) {
    const target = chart.states.includes(wanted) ? wanted : "";
    const stack = this.timeline.stackAt(agent, frame);
    $("agent").textContent = $("agent").title = agent.name;
    $("machine").textContent = chart.name;
    $("since").textContent = this.since(agent, frame);
    this.offerTargets(chart, target);
    this.showStack(stack, this.timeline.leftAt(agent, frame) <= frame && agent.lives.length > 0);
    this.showActions(moment?.activity);
    if (stack && moment?.activity && !$("actions").hidden) this.showSequel(stack, moment.activity.after);
    this.showRules(agent, moment?.activity, chart, target);
    if (wanted !== target) say("answer", `Here ${agent.name}'s machine has no state ${wanted}.`);
    showTasks(moment?.activity?.tasks ?? [], moment?.activity?.after, chart);
    this.showNotes(agent, frame, moment);
    if (moment) {
      this.boards.show(agent.name, frame, moment.activity?.order ?? null, chart, moment.boards);
    } else {
      $("rules").replaceChildren(quiet(excuse));
      for (const id of ["tasks", "notes", "boards", "boards-when"]) $(id).replaceChildren();
    }
  }

  /** `name` is that of the agent who was chosen, if one was. */
  showAbsence(name, isLive) {
    const nobody = isLive ? "There are no agents yet" : "No agents were recorded";
    $("agent").textContent = name === undefined ? nobody : `${name} is not in the world`;
    $("machine").textContent = $("since").textContent = "";
  }

  /** Ticks from before a restore are of another past, so they are not named. */
  since(agent, frame) {
    const { timeline } = this;
    let run = timeline.runAt(agent, frame);
    if (run < 0) return "";
    // A reload that leaves the agent where it was begins a new run, as its chart is another.
    const states = (at) => JSON.stringify(agent.stacks[at]?.states);
    while (timeline.openings.get(agent.starts[run]) === "reload" && states(run) === states(run - 1)) run--;
    const start = agent.starts[run];
    for (let at = frame; at > Math.max(start, timeline.first); at--) {
      if (timeline.isRestoredAt(at)) return "since the restore";
    }
    if (timeline.openings.get(start) === "restore") return "since the restore";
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
  showStack(stack, hasLeft) {
    if (!stack?.active.length) {
      $("stack").replaceChildren(quiet(hasLeft ? "Despawned." : stack ? "Stopped." : "Not spawned yet."));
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

  /** In a game of turns, the stack is that of the last turn, and the agent may have moved on since. */
  showSequel(stack, after) {
    if (after.chart !== stack.chart || String(after.active) === String(stack.active)) return;
    const place = after.active.length ? `in ${after.active.map(nameOf).join(" + ")}` : "stopped";
    $("stack").append(quiet(`spent its latest turn here; now ${place}`));
  }

  /** Once any turn has been seen, the line stays, so that the panels below it keep their places. */
  showActions(activity) {
    const { notes = [], values } = activity ?? {};
    const [done, refused] = ["action", "refused"].map((kind) => notes.filter((note) => note.kind === kind));
    if (done.length || refused.length) $("actions").hidden = false;
    const texts = done.flatMap(({ text }, at) => [at ? quiet("; then ") : "", ...filled(text, values)]);
    const rest = refused.length ? quiet(` (${refused.length} refused)`) : "";
    $("actions").replaceChildren(...(done.length ? texts : [quiet("No action")]), rest);
  }

  showRules(agent, activity, chart, target) {
    const { summary = "", verdicts = [] } = !activity ? {}
      : target ? whyNot(agent.name, activity, chart, target) : Details.overview(activity);
    say("answer", summary);
    const isAsleep = ({ held, status }) => !target && !held && ASLEEP.includes(status);
    const cards = (some) => some.map((verdict) => Details.card(verdict, chart));
    const [awake, asleep] = [verdicts.filter((each) => !isAsleep(each)), verdicts.filter(isAsleep)];
    const none = !activity ? `${agent.name} was not in the world yet.` : target ? "" : "No rule applies.";
    $("rules").replaceChildren(...(awake.length ? cards(awake) : [quiet(none)]));
    $("asleep").hidden = !asleep.length;
    say("asleep-count", `${counted(asleep.length, "rule")} of states that are not awake`);
    $("asleep-rules").replaceChildren(...cards(asleep));
  }

  /** With no state chosen: the rules of the active states, with any that is held back near the top. */
  static overview(activity) {
    const rank = (verdict) => (verdict.held ? 0 : verdict.rank);
    return { verdicts: activity.verdicts.map((each) => worded(each, activity)).sort((a, b) => rank(a) - rank(b)) };
  }

  static card({ kind, place, title, how, status, held, reason, terms }, chart) {
    const card = element("div", "rule", element("div", "title", title, how ? quiet(` (${how})`) : ""));
    // The marks of a condition that does not hold say so already.
    if (status !== "false" || !terms.length || kind === "step") card.append(element("div", "reason", ...reason));
    card.dataset.status = status;
    card.classList.toggle("held", held);
    const when = kind === "rule" && status === "inactive" && !terms.length && chart.rules[place]?.when;
    card.append(...(when ? [{ depth: 0, holds: null, text: [when] }] : terms).map(Details.term));
    return card;
  }

  static term({ depth, holds, text }) {
    const term = element("div", "term", element("span", "mark", MARKS[holds]), element("span", "", ...text));
    term.dataset.holds = holds;
    term.style.marginLeft = `${depth * 16}px`;
    if (holds === null) term.title = "Not evaluated";
    return term;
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
    // Others' writes may fill the panel, so it opens at the agent's failure, or else at its own doings.
    const first = (...kinds) => rows.find(({ dataset }) => kinds.includes(dataset.kind));
    const place = `${frame} ${agent.name}`;
    const news = first("error", "failure", "refused") ?? first(...notes.map(({ kind }) => kind));
    if (place !== this.place) $("notes").scrollTop = news?.offsetTop ?? 0;
    this.place = place;
  }
}
