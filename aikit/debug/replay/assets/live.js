// A running game. The page asks one question at a time, so it gets no more than it can take.

const REST = 60; // milliseconds between two updates
const PATIENCE = 1500; // after this many, the page says that it is waiting

class GameSource {
  static async open() {
    const source = new GameSource();
    await source.opened;
    source.send({ breakpoints: storedBreakpoints() });
    while (source.state !== "gone" && !source.timeline.ticks.length) await source.update();
    if (!source.timeline.ticks.length) throw new Error(source.farewell);
    return source;
  }

  constructor() {
    Object.assign(this, { isLive: true, timeline: new Timeline(), version: null, flaws: [], starts: 0 });
    this.onChange = () => {};
    this.queue = Promise.resolve();
    this.socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    this.opened = new Promise((resolve) => {
      this.socket.addEventListener("open", resolve);
      this.socket.addEventListener("close", resolve);
    });
    this.socket.onmessage = (event) => this.receive(JSON.parse(event.data));
    this.socket.onclose = (event) => {
      this.farewell = event.reason || "The game has gone.";
      this.setState("gone");
      this.waiting?.resolve(null);
    };
    $("game").hidden = false;
    this.setState("waiting");
  }

  setState(state) {
    this.state = $("game").dataset.state = state;
    const text = {
      running: "Running",
      idle: "Not paused, but the game is not ticking",
      stepping: "Stepping: waiting for the game to tick",
      paused: this.hit ? `Paused: ${this.hit.text}` : "Paused",
      waiting: "Waiting for the game to answer in poll()",
      gone: this.farewell,
    }[state];
    say("status", this.isClosed && state !== "gone" ? `${text}. Its recorder is closed.` : text);
    $("status").title = $("status").textContent;
    if (state !== "waiting") this.isPaused = ["paused", "stepping"].includes(state);
    $("pause").textContent = this.isPaused ? "Resume" : "Pause";
    for (const control of $("game").querySelectorAll("button, select, input")) {
      if (control.id !== "follow") control.disabled = state === "gone";
    }
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  /** The game's answer, or null if it has gone or has started again. */
  ask(question) {
    const { starts } = this;
    const asked = async () => {
      if (this.state === "gone" || starts !== this.starts) return null;
      const timer = setTimeout(() => this.setState("waiting"), PATIENCE);
      this.send(question);
      const answer = await new Promise((resolve) => (this.waiting = { question, resolve }));
      clearTimeout(timer);
      return answer;
    };
    return (this.queue = this.queue.then(asked));
  }

  /** As a game ends, it answers questions that were `unasked`, and names them. */
  receive(answer) {
    const question = answer.unasked ?? this.waiting.question;
    if (answer.error) say("problems", `The game could not answer: ${answer.error}`);
    this.timeline.charts.push(...(answer.document?.charts ?? []));
    const hasRestarted = answer.recorder !== (this.recorder ?? answer.recorder);
    Object.assign(this, { recorder: answer.recorder, hit: answer.hit, isClosed: answer.closed });
    // The game records something else now, and nothing that is known here holds for that.
    if (hasRestarted) Object.assign(this, { starts: this.starts + 1, version: null, moment: null, held: null });
    this.isStale ||= hasRestarted;
    const isOfUse = answer.unasked || !hasRestarted;
    if (isOfUse && "version" in question) this.takeLanes(answer);
    else if (isOfUse && "frame" in question) this.takeMoment(question, answer);
    this.setState(answer.state);
    if (!answer.unasked) this.waiting.resolve(isOfUse ? answer : null);
  }

  takeLanes({ document, oldest, version, flaws }) {
    this.flaws = flaws;
    if (!document) return;
    if (this.isStale) this.timeline.clear();
    // The game went on while it answered. If its window has passed the whole answer, ask for less.
    const isPassed = oldest >= document.first + document.ticks.length;
    Object.assign(this, { version: isPassed ? null : version, isStale: false });
    this.timeline.add(document);
    this.timeline.forgetBefore(oldest);
  }

  takeMoment({ agent: name, frame }, { document, cut, dots }) {
    if (!document) return;
    const recording = Object.assign(new Recording(document), { isCut: cut });
    // In a large world, all but the chosen agent are only a point.
    for (const [other, x, y] of dots) recording.agents.push({ name: other, points: { first: frame, x: [x], y: [y] } });
    this.moment = { name, frame, recording, version: this.versionOf(frame) };
  }

  /** Only the last frame can still change. */
  versionOf(frame) {
    return frame === this.timeline.last ? this.version : "past";
  }

  /** Fetch what is new, and return whether there was anything. */
  async update() {
    const since = this.isStale ? 0 : Math.max(0, this.timeline.last);
    return Boolean((await this.ask({ ask: "lanes", since, version: this.version }))?.document);
  }

  async run() {
    while (this.state !== "gone") {
      await new Promise((resolve) => setTimeout(resolve, REST));
      await new Promise(requestAnimationFrame); // which a hidden tab waits in, at no cost to the game
      const isNew = await this.update();
      if (!this.isStale && this.state !== "gone") this.onChange(isNew);
    }
    this.onChange(true);
  }

  async recordingOf(name, frame) {
    const isKnown = () => this.moment?.name === name && this.moment.frame === frame;
    const isFresh = isKnown() && this.moment.version === this.versionOf(frame);
    if (!isFresh && !this.isStale) await this.ask({ ask: "moment", agent: name, frame });
    return isKnown() ? this.moment.recording : null;
  }

  async heldRuns(name, target) {
    if (this.held?.name !== name || this.held.target !== target) {
      this.held = { name, target, runs: [], until: -1 };
    }
    const { held, version } = this;
    const isDue = held.version !== version && !this.isStale;
    const answer = isDue && await this.ask({ ask: "agent", agent: name, since: Math.max(0, held.until) });
    if (answer?.document) {
      const { first, ticks } = answer.document;
      held.runs = held.runs.filter((run) => run.first < first && run.last >= answer.oldest);
      if (held.runs.length) held.runs.at(-1).last = Math.min(held.runs.at(-1).last, first - 1);
      await new Recording(answer.document).findHeld(name, target, held.runs);
      Object.assign(held, { version, until: first + ticks.length - 1 });
    }
    return held;
  }
}
