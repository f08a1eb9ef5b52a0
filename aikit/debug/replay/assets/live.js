// A running game. The page asks one question at a time, so it gets no more than it can take.

const REST = 60; // milliseconds between two updates
const PATIENCE = 1500; // after this many, the page says that it is waiting

class GameSource {
  static async open() {
    const source = new GameSource();
    await source.opened;
    while (source.state !== "gone" && !source.timeline.ticks.length) await source.update();
    if (!source.timeline.ticks.length) throw new Error(source.farewell);
    return source;
  }

  constructor() {
    Object.assign(this, { isLive: true, timeline: new Timeline(), state: "running", version: null });
    this.onChange = () => {};
    this.queue = Promise.resolve();
    this.socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
    this.opened = new Promise((resolve) => {
      this.socket.addEventListener("open", resolve);
      this.socket.addEventListener("close", resolve);
    });
    this.socket.onmessage = (event) => this.answered(JSON.parse(event.data));
    this.socket.onclose = (event) => {
      this.farewell = event.reason || "The game has gone.";
      this.setState("gone");
      this.answered?.(null);
    };
    $("game").hidden = false;
    this.setState("running");
  }

  setState(state) {
    this.state = $("game").dataset.state = state;
    say("status", {
      running: this.isClosed ? "Running, but its recorder is closed" : "Running",
      paused: this.hit ? `Paused: ${this.hit.text}` : "Paused",
      waiting: "Waiting for the game to answer in poll()",
      gone: this.farewell,
    }[state]);
    $("status").title = $("status").textContent;
    if (state !== "waiting") $("pause").textContent = state === "paused" ? "Resume" : "Pause";
    for (const control of $("game").querySelectorAll("button, select, input")) {
      if (control.id !== "follow") control.disabled = state === "gone";
    }
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  /** The game's answer, or null if it has gone. */
  ask(question) {
    const asked = async () => {
      if (this.state === "gone") return null;
      const timer = setTimeout(() => this.setState("waiting"), PATIENCE);
      this.send(question);
      const answer = await new Promise((resolve) => (this.answered = resolve));
      clearTimeout(timer);
      if (!answer) return null;
      if (answer.error) say("problems", `The game could not answer: ${answer.error}`);
      this.recorder ??= answer.recorder;
      if (answer.recorder !== this.recorder) {
        // The game records something else now, and nothing that is known here holds for that.
        history.replaceState(null, "", location.pathname);
        location.reload();
        return new Promise(() => {});
      }
      this.timeline.charts.push(...(answer.document?.charts ?? []));
      Object.assign(this, { hit: answer.hit, isClosed: answer.closed });
      this.setState(answer.paused ? "paused" : "running");
      return answer;
    };
    return (this.queue = this.queue.then(asked));
  }

  /** Fetch what is new, and return whether there was anything. */
  async update() {
    const { timeline, version } = this;
    const answer = await this.ask({ ask: "lanes", since: Math.max(0, timeline.last), version });
    if (!answer?.document) return false;
    // The game went on while it answered. If its window has passed the whole answer, ask for less.
    const isStale = answer.oldest >= answer.document.first + answer.document.ticks.length;
    this.version = isStale ? null : answer.version;
    timeline.add(answer.document);
    timeline.forgetBefore(answer.oldest);
    return true;
  }

  async run() {
    while (this.state !== "gone") {
      await new Promise((resolve) => setTimeout(resolve, REST));
      await new Promise(requestAnimationFrame); // which a hidden tab waits in, at no cost to the game
      this.onChange(await this.update());
    }
    this.onChange(false);
  }

  async recordingOf(name, frame) {
    const version = frame === this.timeline.last ? this.version : "past";
    const key = JSON.stringify([name, frame, version]);
    if (this.moment?.key !== key) {
      const answer = await this.ask({ ask: "moment", agent: name, frame });
      if (answer?.document) {
        const recording = Object.assign(new Recording(answer.document), { isCut: answer.cut });
        // In a large world, all but the chosen agent are only a point.
        for (const [other, x, y] of answer.dots) {
          recording.agents.push({ name: other, points: { first: frame, x: [x], y: [y] } });
        }
        this.moment = { key, name, frame, recording };
      }
    }
    return this.moment?.name === name && this.moment.frame === frame ? this.moment.recording : null;
  }

  async heldRuns(name, target) {
    if (this.held?.name !== name || this.held.target !== target) {
      this.held = { name, target, runs: [], since: 0 };
    }
    const { held, version } = this;
    const answer = held.version !== version && await this.ask({ ask: "agent", agent: name, since: held.since });
    if (answer?.document) {
      const { first, ticks } = answer.document;
      held.runs = held.runs.filter((run) => run.first < first && run.last >= answer.oldest);
      if (held.runs.length) held.runs.at(-1).last = Math.min(held.runs.at(-1).last, first - 1);
      await new Recording(answer.document).findHeld(name, target, this.timeline.charts, held.runs);
      Object.assign(held, { version, since: first + ticks.length - 1 });
    }
    return held.runs;
  }
}
