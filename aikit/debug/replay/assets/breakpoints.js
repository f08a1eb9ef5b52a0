// The controls of a running game: pause, step and breakpoints.

const MAX_BREAKPOINTS = 50;

class GameControls {
  constructor(source, player) {
    Object.assign(this, { source, player, breakpoints: [] });
    $("pause").onclick = () => this.togglePause();
    $("step").onclick = () => this.step();
    $("follow").onclick = () => player.goToEnd();
    $("break-kind").onchange = () => this.offer();
    $("break-form").onsubmit = (event) => {
      event.preventDefault();
      this.add();
    };
    // The game forgets a tab's breakpoints with its connection, so a reloaded tab sets them again.
    try {
      this.set(JSON.parse(sessionStorage.getItem(location.pathname)) ?? []);
    } catch {
      this.set([]);
    }
  }

  togglePause() {
    const resumes = this.source.state === "paused";
    this.source.send({ do: resumes ? "resume" : "pause" });
    this.player.goToEnd();
  }

  step() {
    this.source.send({ do: "step" });
    this.player.goToEnd();
  }

  /** Fit the form to the chosen agent. */
  show(name, chart, keys) {
    const label = name ?? "";
    if ($("break-own").textContent !== label) $("break-own").textContent = label;
    $("break-own").hidden = name === undefined;
    if (chart !== this.chart) {
      this.chart = chart;
      $("break-state").replaceChildren(...(chart?.states ?? []).map((path) => new Option(path, path)));
    }
    if (keys.join() !== this.keys) {
      this.keys = keys.join();
      $("break-keys").replaceChildren(...keys.map((key) => new Option(key, key)));
    }
    this.offer();
  }

  offer() {
    const kind = $("break-kind").value;
    $("break-state").hidden = !["enters", "leaves"].includes(kind);
    $("break-key").hidden = kind !== "writes";
    $("break-key").required = kind === "writes";
  }

  add() {
    const kind = $("break-kind").value;
    const name = { writes: $("break-key").value, raises: "" }[kind] ?? $("break-state").value;
    const agent = $("break-who").value === "own" ? this.player.name : null;
    const wanted = { kind, name, agent };
    const others = this.breakpoints.filter((each) => JSON.stringify(each) !== JSON.stringify(wanted));
    if (others.length >= MAX_BREAKPOINTS) say("notice", `A page has at most ${MAX_BREAKPOINTS} breakpoints.`);
    else if (name || kind === "raises") this.set([...others, wanted]);
    $("break-key").blur();
  }

  set(breakpoints) {
    this.breakpoints = breakpoints;
    this.source.send({ breakpoints });
    $("breakpoints").replaceChildren(...breakpoints.map((each) => {
      const text = `${each.agent ?? "anyone"} ${each.kind} ${each.name}`.trim();
      const chip = Object.assign(element("button", "", text), { title: "Remove this breakpoint" });
      chip.onclick = () => this.set(this.breakpoints.filter((other) => other !== each));
      return chip;
    }));
    try {
      sessionStorage.setItem(location.pathname, JSON.stringify(breakpoints));
    } catch {
      // With storage turned off, they last until the tab is reloaded.
    }
  }
}
