// The chosen agent, tick and question, and the controls that change them.

class Player {
  constructor(replay) {
    Object.assign(this, { replay, agent: 0, frame: 0, target: "", isPlaying: false });
    const actions = { onSeek: (frame) => this.jump(frame), onChoose: (agent) => this.choose(agent) };
    this.views = [new MapView(replay, actions), new Lanes(replay, actions), new Inspector(replay)];
    this.lanes = this.views[1];
    this.wire();
    this.readAddress();
  }

  wire() {
    $("scrubber").max = this.replay.length - 1;
    $("scrubber").oninput = (event) => this.jump(event.target.valueAsNumber);
    $("tick").onchange = (event) => this.jump(this.frameOf(event.target.valueAsNumber));
    $("why").onchange = (event) => {
      this.target = event.target.value;
      this.show();
    };
    $("play").onclick = () => this.setPlaying(!this.isPlaying);
    $("back").onclick = () => this.jump(this.frame - 1);
    $("forward").onclick = () => this.jump(this.frame + 1);
    $("previous-change").onclick = () => this.skip(-1);
    $("next-change").onclick = () => this.skip(1);
    // After a click the keys should drive the replay again, and not the control.
    for (const id of ["why", "speed"]) {
      $(id).onpointerdown = () => $(id).addEventListener("change", () => $(id).blur(), { once: true });
    }
    document.onkeydown = (event) => this.press(event);
    window.onhashchange = () => this.readAddress();
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, #tick")) return;
    const step = (by) => (event.shiftKey ? this.skip(by) : this.jump(this.frame + by));
    const action = {
      " ": () => this.setPlaying(!this.isPlaying),
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      ArrowUp: () => this.choose(this.agent - 1),
      ArrowDown: () => this.choose(this.agent + 1),
      Home: () => this.jump(0),
      End: () => this.jump(Infinity),
      "+": () => this.lanes.zoom(0.5),
      "=": () => this.lanes.zoom(0.5),
      "-": () => this.lanes.zoom(2),
    }[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }

  /** The last frame that played a tick; for one that was not recorded, the nearer end. */
  frameOf(tick) {
    const { ticks } = this.replay;
    if (Number.isNaN(tick)) return this.frame;
    const frame = ticks.lastIndexOf(Math.round(tick));
    return frame >= 0 ? frame : tick < ticks[0] ? 0 : ticks.length - 1;
  }

  choose(agent) {
    this.agent = clamp(agent, 0, this.replay.agents.length - 1);
    this.show();
  }

  jump(frame) {
    this.setPlaying(false);
    this.frame = clamp(frame, 0, this.replay.length - 1);
    this.show();
  }

  /** Go to the nearest frame in that direction in which something happened to the agent. */
  skip(direction) {
    const found = Object.values(this.replay.agents[this.agent]?.marks ?? {})
      .map((frames) => (direction > 0
        ? frames[lastUpTo(frames, this.frame) + 1]
        : frames[lastUpTo(frames, this.frame - 1)]))
      .filter((frame) => frame !== undefined);
    if (found.length) this.jump(direction > 0 ? Math.min(...found) : Math.max(...found));
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    $("play").setAttribute("aria-pressed", isPlaying);
    cancelAnimationFrame(this.animation);
    if (!isPlaying) return;
    const last = this.replay.length - 1;
    let position = this.frame === last ? 0 : this.frame;
    let before = null;
    const advance = (now) => {
      // A hidden tab gets no frames, and should not leap ahead when it is shown again.
      position += (Math.min(now - (before ?? now), 250) / 1000) * Number($("speed").value);
      before = now;
      if (position >= last) return this.jump(last);
      this.frame = Math.floor(position);
      this.show();
      this.animation = requestAnimationFrame(advance);
    };
    this.animation = requestAnimationFrame(advance);
  }

  show() {
    const { replay, agent, frame, target } = this;
    $("scrubber").value = frame;
    $("tick").value = replay.ticks[frame];
    $("time").textContent = `time ${replay.times[frame].toFixed(2)}`;
    for (const view of this.views) view.show(agent, frame, target);
    // Browsers limit how often the address may change.
    clearTimeout(this.addressing);
    this.addressing = setTimeout(() => this.writeAddress(), 200);
  }

  readAddress() {
    const wanted = new URLSearchParams(location.hash.slice(1));
    const agent = this.replay.agents.findIndex(({ name }) => name === wanted.get("agent"));
    this.agent = Math.max(0, agent);
    this.target = wanted.get("why") ?? "";
    // In the frame that the recording began in, there was no tick.
    this.jump(wanted.has("tick") ? this.frameOf(Number(wanted.get("tick"))) : 1);
  }

  writeAddress() {
    const { agents, ticks } = this.replay;
    const place = new URLSearchParams({ agent: agents[this.agent]?.name ?? "", tick: ticks[this.frame] });
    if (this.target) place.set("why", this.target);
    history.replaceState(null, "", `#${place}`);
  }
}

function showProblems(problems) {
  $("problems").textContent = problems.join("\n");
  $("problems").hidden = !problems.length;
}

unpack("core")
  .then((core) => {
    showProblems(core.problems);
    new Player(new Replay(core));
  })
  .catch((error) => showProblems([`This replay cannot be shown: ${error}`]));
