// The chosen agent, tick and question, and the controls that change them.

class Player {
  constructor(source) {
    const { timeline } = source;
    Object.assign(this, { source, timeline, target: "", view: null, held: [], isPlaying: false });
    const actions = {
      onSeek: (frame) => this.jump(frame),
      onChoose: (name) => this.choose(name),
      onAsk: (path) => this.ask(path === this.target ? "" : path),
    };
    this.lanes = new Lanes(timeline, actions);
    this.map = new MapView(timeline, actions);
    this.chart = new ChartView(timeline, actions);
    this.details = new Details(timeline);
    this.wire();
    this.goToAddress();
    if (source.isLive) {
      this.game = new GameControls(source, this);
      this.lanes.onPan = () => this.isFollowing && this.lanes.zoomed && this.jump(this.frame);
      source.onChange = (isNew) => this.followGame(isNew);
      source.run();
    }
  }

  wire() {
    $("scrubber").oninput = (event) => this.jump(event.target.valueAsNumber);
    $("tick").onchange = (event) => this.goToTick(event.target.value);
    $("tick").onfocus = (event) => event.target.select();
    $("tick").onblur = () => this.showClock();
    $("again").onclick = () => {
      const frames = this.timeline.framesOf(this.timeline.tickOf(this.frame));
      this.jump(frames[(frames.indexOf(this.frame) + 1) % frames.length]);
    };
    $("why").onchange = (event) => this.ask(event.target.value);
    $("play").onclick = () => this.setPlaying(!this.isPlaying);
    for (const [id, by] of [["previous", -1], ["next", 1]]) {
      $(`${id}-tick`).onclick = () => this.jump(this.frame + by);
      $(`${id}-change`).onclick = () => this.skipToChange(by);
      $(`${id}-held`).onclick = () => this.skipToHeld(by);
    }
    for (const view of ["map", "chart"]) $(`show-${view}`).onclick = () => this.setView(view);
    window.onhashchange = () => this.goToAddress();

    // A control that was reached with Tab keeps the keys that work it. One that was clicked keeps none.
    document.addEventListener("pointerdown", () => (this.isTabbing = false), true);
    document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
    document.addEventListener("change", ({ target }) => target.matches("select") && !this.isTabbing && target.blur());
    document.onkeydown = (event) => this.press(event);
  }

  /** Whether the focused control has a use of its own for this key. */
  isForControl({ target, key }) {
    if (target.matches("input:not([type=range])")) return true;
    if (target.matches("button, summary")) return key === " ";
    return target.matches("select") && this.isTabbing && !["ArrowLeft", "ArrowRight"].includes(key);
  }

  press(event) {
    const { key, target, shiftKey } = event;
    if (key === "Tab") this.isTabbing = true;
    if (key === "Escape" && target === $("tick")) target.value = this.timeline.tickOf(this.frame);
    if (key === "Escape" || (key === "Enter" && target === $("tick"))) target.blur();
    if (event.ctrlKey || event.metaKey || event.altKey || this.isForControl(event)) return;
    const step = (by) => (shiftKey ? this.skipToChange(by) : this.jump(this.frame + by));
    const action = {
      " ": () => this.setPlaying(!this.isPlaying),
      arrowleft: () => step(-1),
      arrowright: () => step(1),
      arrowup: () => this.chooseNext(-1),
      arrowdown: () => this.chooseNext(1),
      home: () => this.jump(-Infinity),
      end: () => this.goToEnd(),
      e: () => this.skipToMark(shiftKey ? -1 : 1, ["event", "ignored"]),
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

  /** Of a tick that is there more than once, the nearest. */
  goToTick(text) {
    const away = (frame) => Math.abs(frame - this.frame);
    const [nearest] = this.timeline.framesOf(Number(text)).sort((a, b) => away(a) - away(b));
    if (text && nearest !== undefined) this.jump(nearest);
    else if (text) say("notice", noSuchTick(this.timeline, text));
  }

  goToAddress() {
    const place = readAddress(this.timeline);
    Object.assign(this, { name: place.name, target: place.target, view: place.view });
    this.setPlaying(false);
    this.isFollowing = this.source.isLive && place.frame === undefined;
    // In the frame that a recording began in, there was no tick.
    this.frame = place.frame ?? (this.timeline.first || 1);
    // The address stays as it was typed for as long as the page says what is wrong with it.
    this.keepsAddress = place.problems.length > 0;
    say("notice", place.problems.join(" "));
    this.show();
  }

  /** The user has chosen something, which ends any notice about the last choice. */
  change(changes) {
    Object.assign(this, changes, { keepsAddress: false });
    say("notice", "");
    this.show();
  }

  choose(name) {
    this.change({ name });
  }

  chooseNext(by) {
    const { agents, byName } = this.timeline;
    this.choose(agents[clamp(agents.indexOf(byName.get(this.name)) + by, 0, agents.length - 1)]?.name);
  }

  ask(target) {
    this.change({ target });
  }

  setView(view) {
    this.change({ view });
  }

  jump(frame) {
    this.setPlaying(false);
    this.change({ frame, isFollowing: false });
  }

  goToEnd() {
    this.setPlaying(false);
    this.change({ frame: this.timeline.last, isFollowing: this.source.isLive });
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

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    $("play").setAttribute("aria-pressed", isPlaying);
    cancelAnimationFrame(this.animation);
    if (!isPlaying) return;
    const { timeline } = this;
    let position = this.frame === timeline.last ? timeline.first : this.frame;
    let before = null;
    const advance = (now) => {
      // A hidden tab gets no frames, and should not leap ahead when it is shown again.
      position += (Math.min(now - (before ?? now), 250) / 1000) * Number($("speed").value);
      position = Math.max(position, timeline.first);
      before = now;
      if (position >= timeline.last) return this.goToEnd();
      if (Math.floor(position) !== this.frame) this.change({ frame: Math.floor(position), isFollowing: false });
      this.animation = requestAnimationFrame(advance);
    };
    this.animation = requestAnimationFrame(advance);
  }

  /** The game has answered. A breakpoint that it has newly hit is shown. */
  followGame(isNew) {
    const { hit, state } = this.source;
    if (hit && hit.number !== this.lastHit && hit.frame <= this.timeline.last) {
      this.lastHit = hit.number;
      this.setPlaying(false);
      const name = this.timeline.byName.has(hit.agent) ? hit.agent : this.name;
      this.change({ name, frame: hit.frame, isFollowing: hit.frame === this.timeline.last });
    } else if (isNew || state === "gone") {
      this.show();
    }
  }

  show() {
    const { timeline } = this;
    if (!timeline.byName.has(this.name)) this.name = timeline.agents[0]?.name;
    this.frame = this.isFollowing ? timeline.last : clamp(this.frame, timeline.first, timeline.last);
    if (timeline.problems.size) say("problems", [...timeline.problems].join("\n"));
    $("follow").setAttribute("aria-pressed", Boolean(this.isFollowing));
    this.showClock();
    this.lanes.show(this.name, this.frame, this);
    this.showMoment().catch(showFailure);
    // Browsers limit how often the address may change.
    this.addressing ??= setTimeout(() => {
      this.addressing = null;
      const frame = this.isFollowing ? undefined : this.frame;
      if (!this.keepsAddress) writeAddress(timeline, { ...this, frame, isLive: this.source.isLive });
    }, 350);
  }

  showClock() {
    const { timeline, frame } = this;
    const [tick, frames] = [timeline.tickOf(frame), timeline.framesOf(timeline.tickOf(frame))];
    Object.assign($("scrubber"), { min: timeline.first, max: timeline.last, value: frame });
    if (document.activeElement !== $("tick")) $("tick").value = tick;
    $("time").textContent = `time ${timeline.timeOf(frame).toFixed(2)}`;
    say("again", frames.length > 1 ? `${frames.indexOf(frame) + 1} of ${frames.length}` : "");
  }

  /** Fetching takes a while, so of the moments that are chosen meanwhile, only the last is shown. */
  async showMoment() {
    this.isOutdated = true;
    if (this.isFetching) return;
    this.isFetching = true;
    try {
      while (this.isOutdated) {
        this.isOutdated = false;
        await this.fetchAndShow(this.timeline.byName.get(this.name), this.frame, this.target);
      }
    } finally {
      this.isFetching = false;
    }
  }

  async fetchAndShow(agent, frame, wanted) {
    const { source, timeline } = this;
    const recording = await source.recordingOf(agent?.name ?? "", frame);
    const activity = agent && (await recording?.activityAt(agent.name, frame));
    const boards = agent && (await recording?.boardsAt(agent.name, frame, activity?.order));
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
    if (!agent) {
      $("agent").textContent = source.isLive ? "There are no agents yet" : "No agents were recorded";
      return;
    }
    const excuse = source.state === "gone"
      ? "The game has gone, and with it the details of this tick."
      : "This tick has left the recorder's window.";
    this.details.show(agent, frame, chart, target, recording && { activity, boards }, excuse);
    this.showHeld(target, target ? await source.heldRuns(agent.name, target) : []);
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

  showHeld(target, runs) {
    this.held = runs;
    this.lanes.showHeld(runs);
    const { first: oldest } = this.timeline;
    const frames = runs.reduce((sum, { first, last }) => sum + Math.max(0, last + 1 - Math.max(first, oldest)), 0);
    $("held").hidden = !target;
    say("held-count", frames ? `Held back in ${counted(frames, "tick")}` : "Never held back");
    for (const id of ["previous-held", "next-held"]) $(id).disabled = !frames;
  }
}

function showFailure(error) {
  say("problems", `This cannot be shown: ${error.message ?? error}`);
  console.error(error);
}

($("core") ? FileSource : GameSource).open().then((source) => new Player(source)).catch(showFailure);
