// The chosen agent, tick and question, and the controls that change them.

const RESTARTED = "The game has started again, with a new recording.";

class Player {
  constructor(source) {
    const { timeline } = source;
    Object.assign(this, { source, timeline, target: "", view: null, held: [], isPlaying: false });
    const actions = {
      onSeek: (frame) => this.jump(frame),
      onChoose: (name) => this.choose(name),
      onAsk: (path) => this.ask(path === this.target ? "" : path),
    };
    this.roster = new Roster(timeline, { ...actions, onChange: () => this.show() });
    this.lanes = new Lanes(timeline, this.roster, actions);
    this.map = new MapView(timeline, this.roster, actions);
    this.chart = new ChartView(timeline, actions);
    this.details = new Details(timeline);
    this.clock = new Clock(timeline, actions);
    this.address = new Address(() => this.goToAddress(), () => {
      const frame = this.isFollowing ? undefined : this.frame;
      return addressOf(timeline, { ...this, frame, isLive: source.isLive });
    });
    this.wire();
    this.goToAddress();
    if (source.isLive) {
      // A tab that is reloaded at a breakpoint stays where its address says.
      Object.assign(this, { starts: source.starts, lastHit: this.wasAddressed && source.hit?.number });
      this.game = new GameControls(source, this);
      this.lanes.onPan = () => this.isFollowing && this.lanes.zoomed && this.moveTo(this.frame);
      source.onChange = (isNew) => this.followGame(isNew);
      source.run();
    }
  }

  wire() {
    $("why").onchange = (event) => this.ask(event.target.value);
    $("play").onclick = () => this.setPlaying(!this.isPlaying);
    for (const [id, by] of [["previous", -1], ["next", 1]]) {
      $(`${id}-tick`).onclick = () => this.moveTo(this.frame + by);
      $(`${id}-change`).onclick = () => this.skipToChange(by);
      $(`${id}-held`).onclick = () => this.skipToHeld(by);
    }
    for (const view of ["map", "chart"]) $(`show-${view}`).onclick = () => this.setView(view);

    // A control that was reached with Tab keeps the keys that work it. One that was clicked keeps none.
    document.addEventListener("pointerdown", () => (this.isTabbing = false), true);
    document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary, [type=checkbox]")?.blur());
    document.addEventListener("change", ({ target }) => target.matches("select") && !this.isTabbing && target.blur());
    document.onkeydown = (event) => this.press(event);
  }

  /** Whether the focused control has a use of its own for this key. */
  isForControl({ target, key }) {
    if (target.matches("button, summary, [type=checkbox]")) return key === " ";
    if (target.matches("input:not([type=range])")) return true;
    return target.matches("select") && this.isTabbing && !["ArrowLeft", "ArrowRight"].includes(key);
  }

  press(event) {
    const { key, target, shiftKey } = event;
    if (key === "Tab") this.isTabbing = true;
    if (key === "Escape" && target === $("tick")) target.value = this.timeline.tickOf(this.frame);
    if (key === "Escape" || (key === "Enter" && target === $("tick"))) target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || this.isForControl(event)) return;
    const step = (by) => (shiftKey ? this.skipToChange(by) : this.moveTo(this.frame + by));
    const action = {
      " ": () => this.setPlaying(!this.isPlaying),
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      arrowup: () => this.chooseNext(-1),
      arrowdown: () => this.chooseNext(1),
      home: () => this.jump(-Infinity),
      end: () => this.goToEnd(),
      e: () => this.skipToMark(shiftKey ? -1 : 1, ["event", "ignored"]),
      f: () => this.skipToMark(shiftKey ? -1 : 1, ["failure", "error"]),
      "/": !$("filter").hidden && (() => $("filter-name").focus()),
      h: () => this.skipToHeld(shiftKey ? -1 : 1),
      c: () => this.setView($("chart").hidden ? "chart" : "map"),
      a: () => this.lanes.pan(-0.25),
      d: () => this.lanes.pan(0.25),
      "+": () => this.lanes.zoom(0.5),
      "=": () => this.lanes.zoom(0.5),
      "-": () => this.lanes.zoom(2),
      p: this.game && (() => this.game.togglePause()),
      s: this.game && (() => this.game.step()),
    }[key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    if (target.matches("select") && !this.isTabbing) target.blur();
    action();
  }

  goToAddress() {
    const place = readAddress(this.timeline);
    this.stopPlaying();
    Object.assign(this, { name: place.name, target: place.target, view: place.view });
    this.wasAddressed = place.name !== undefined;
    this.isFollowing = this.source.isLive && place.frame === undefined;
    // In the frame that a recording began in, there was no tick.
    this.frame = place.frame ?? (this.timeline.first || 1);
    say("notice", place.problems.join(" "));
    this.show();
    // The address stays as it was typed for as long as the page says what is wrong with it.
    if (!place.problems.length) this.address.moved(false);
  }

  /** The user has chosen something, which ends any notice about the last choice. */
  change(changes, { isJump = true } = {}) {
    Object.assign(this, changes);
    say("notice", "");
    this.show();
    this.address.moved(isJump);
  }

  choose(name) {
    this.change({ name });
  }

  chooseNext(by) {
    const { agents } = this.roster;
    const next = agents[clamp(agents.findIndex(({ name }) => name === this.name) + by, 0, agents.length - 1)];
    if (next) this.change({ name: next.name }, { isJump: false });
  }

  ask(target) {
    this.change({ target });
  }

  setView(view) {
    this.change({ view }, { isJump: false });
  }

  /** Back returns to the moment before a jump, and not to that before a mere move. */
  jump(frame) {
    this.setPlaying(false);
    this.change({ frame, isFollowing: false });
  }

  moveTo(frame) {
    this.stopPlaying();
    this.change({ frame, isFollowing: false }, { isJump: false });
  }

  goToEnd(options) {
    this.stopPlaying();
    this.change({ frame: this.timeline.last, isFollowing: this.source.isLive }, options);
  }

  /** Go to the nearest of some sorted lists of frames in that direction. */
  skip(direction, lists) {
    const found = lists
      .map((frames) => frames[direction > 0 ? lastUpTo(frames, this.frame) + 1 : lastUpTo(frames, this.frame - 1)])
      .filter((frame) => frame >= this.timeline.first);
    if (found.length) this.jump(direction > 0 ? Math.min(...found) : Math.max(...found));
  }

  skipToMark(direction, kinds) {
    const marks = this.timeline.byName.get(this.name)?.marks;
    this.skip(direction, kinds.map((kind) => marks?.[kind] ?? []));
  }

  skipToChange(direction) {
    this.skipToMark(direction, ["change", "error", "life"]);
  }

  skipToHeld(direction) {
    this.skip(direction, [this.held.map((run) => run.first)]);
  }

  stopPlaying() {
    this.isPlaying = false;
    $("play").setAttribute("aria-pressed", false);
    cancelAnimationFrame(this.animation);
  }

  /** The address is written as playback stops, and not while it goes on. */
  setPlaying(isPlaying) {
    if (this.isPlaying) this.address.moved(false);
    this.stopPlaying();
    if (!isPlaying) return;
    const { timeline } = this;
    let position = this.frame >= timeline.newest ? timeline.first : this.frame;
    let before = null;
    const advance = (now) => {
      // A hidden tab gets no frames, and should not leap ahead when it is shown again.
      position += (Math.min(now - (before ?? now), 250) / 1000) * Number($("speed").value);
      position = Math.max(position, timeline.first);
      before = now;
      if (position >= timeline.last) return this.goToEnd({ isJump: false });
      if (Math.floor(position) !== this.frame) Object.assign(this, { frame: Math.floor(position) }).show();
      this.animation = requestAnimationFrame(advance);
    };
    this.change({ frame: position, isFollowing: false }, { isJump: false });
    this.isPlaying = true;
    $("play").setAttribute("aria-pressed", true);
    this.animation = requestAnimationFrame(advance);
  }

  /** The game has answered. A breakpoint that it has newly hit is shown, and so is a restart. */
  followGame(isNew) {
    const { hit, state, starts } = this.source;
    const notices = [];
    if (starts !== this.starts) {
      this.starts = starts;
      this.map.clear();
      say("problems", "");
      this.goToEnd({ isJump: false });
      notices.push(RESTARTED);
    }
    if (hit && hit.number !== this.lastHit && hit.frame <= this.timeline.last) {
      this.lastHit = hit.number;
      const notice = $("notice").textContent;
      const name = this.timeline.byName.has(hit.agent) ? hit.agent : this.name;
      this.stopPlaying();
      this.change({ name, frame: hit.frame, isFollowing: hit.frame === this.timeline.newest }, { isJump: false });
      if (state === "gone") notices.push(`${hit.text}.`);
      // A breakpoint that is hit just after a restart leaves the notice of that.
      else if (notice === RESTARTED) notices.push(notice);
    } else if (isNew) {
      this.show();
    }
    if (state === "gone") notices.push("Each run of the game has a new address: open the next one's inspector.url.");
    if (notices.length) say("notice", notices.join(" "));
    this.game.showFlaws();
  }

  show() {
    const { timeline } = this;
    this.name ??= timeline.agents[0]?.name;
    this.frame = this.isFollowing ? timeline.newest : clamp(this.frame, timeline.first, timeline.last);
    if (timeline.problems.size) say("problems", [...timeline.problems].join("\n"));
    say("refusals", timeline.refusalsAt(this.isFollowing ? timeline.last : this.frame).join("\n"));
    $("follow").setAttribute("aria-pressed", Boolean(this.isFollowing));
    this.clock.show(this.frame);
    this.roster.update(this.name, this.frame);
    this.lanes.show(this.name, this.frame, this);
    this.showMoment().catch(showFailure);
  }

  /** Fetching takes a while, so of the moments that are chosen meanwhile, only the last is shown. */
  async showMoment() {
    this.isOutdated = true;
    if (this.isFetching) return;
    this.isFetching = true;
    try {
      while (this.isOutdated) {
        this.isOutdated = false;
        await this.fetchAndShow(this.name, this.frame, this.target);
      }
    } finally {
      this.isFetching = false;
    }
  }

  async fetchAndShow(name, frame, wanted) {
    const { source, timeline } = this;
    const [agent, { starts }] = [timeline.byName.get(name), source];
    const recording = await source.recordingOf(agent?.name ?? "", frame);
    const activity = agent && (await recording?.activityAt(agent.name, frame));
    const boards = agent && (await recording?.boardsAt(agent.name, frame, activity?.order));
    if (starts !== source.starts || source.isStale) return; // the game has started again
    const stack = timeline.stackAt(agent, frame);
    const chart = agent && timeline.charts[(activity?.after ?? stack ?? agent.stacks[0]).chart];
    const target = chart?.states.includes(wanted) ? wanted : "";

    this.map.take(recording);
    this.showView();
    this.map.show(agent?.name, frame);
    this.chart.show(chart, stack, target, activity?.tasks);
    const keys = boards?.boards.flatMap((board) => board.keys.map((key) => key.name)) ?? [];
    this.game?.show(agent?.name, chart, [...new Set(keys)]);
    $("details").hidden = !agent;
    if (!agent) return this.details.showAbsence(name, source.isLive);
    const excuse = source.state === "gone"
      ? "The game has gone, and with it the details of this tick."
      : "This tick has left the recorder's window.";
    this.details.show(agent, frame, chart, wanted, recording && { activity, boards }, excuse);
    this.showHeld(target ? await source.heldRuns(agent.name, target) : null);
    document.body.dataset.shown = `${timeline.agents.indexOf(agent)}:${frame}`;
  }

  showView() {
    const view = this.map.isEmpty || this.view === "chart" ? "chart" : "map";
    $("views").hidden = this.map.isEmpty;
    for (const each of ["map", "chart"]) {
      $(each).hidden = each !== view;
      $(`show-${each}`).setAttribute("aria-pressed", each === view);
    }
  }

  /** A game that has gone can tell of no more frames than it had been asked about. */
  showHeld(held) {
    const { first: oldest, last: newest } = this.timeline;
    this.held = held?.runs ?? [];
    this.lanes.showHeld(this.held);
    const frames = this.held.reduce((sum, { first, last }) => sum + Math.max(0, last + 1 - Math.max(first, oldest)), 0);
    const isWhole = held?.until >= (this.source.state === "gone" ? newest : 0);
    const count = `Held back in ${isWhole ? "" : "at least "}${counted(frames, "tick")}`;
    $("held").hidden = !held;
    say("held-count", frames ? count : isWhole ? "Never held back" : "Whether it was held back is not known");
    for (const id of ["previous-held", "next-held"]) $(id).disabled = !frames;
  }
}

function showFailure(error) {
  say("problems", `This cannot be shown: ${error.message ?? error}`);
  console.error(error);
}

($("core") ? FileSource : GameSource).open().then((source) => new Player(source)).catch(showFailure);
