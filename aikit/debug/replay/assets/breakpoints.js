// The controls of a running game: pause, step and breakpoints.

const MAX_BREAKPOINTS = 50;

const breakpointText = ({ agent, kind, name }) => `${agent ?? "anyone"} ${kind} ${name}`.trim();

/** The game forgets a tab's breakpoints with its connection, so a reloaded tab sets them again. */
function storedBreakpoints() {
  try {
    return JSON.parse(sessionStorage.getItem(location.pathname)) ?? [];
  } catch {
    return [];
  }
}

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
    this.set(storedBreakpoints());
  }

  togglePause() {
    this.source.send({ do: this.source.isPaused ? "resume" : "pause" });
    this.player.goToEnd({ isJump: false });
  }

  step() {
    this.source.send({ do: "step" });
    this.player.goToEnd({ isJump: false });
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
    if (keys.join() !== this.keys?.join()) {
      this.keys = keys;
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
    const typed = $("break-key").value;
    const name = { writes: this.keys?.includes(typed) ? typed : typed.trim(), raises: "" }[kind] ?? $("break-state").value;
    const agent = $("break-who").value === "own" ? this.player.name : null;
    const wanted = { kind, name, agent };
    const others = this.breakpoints.filter((each) => JSON.stringify(each) !== JSON.stringify(wanted));
    if (others.length >= MAX_BREAKPOINTS) say("notice", `A page has at most ${MAX_BREAKPOINTS} breakpoints.`);
    else if (name || kind === "raises") this.set([...others, wanted]);
    $("break-key").blur();
  }

  /** Say of each breakpoint that cannot be hit, as the game is now, why that is. */
  showFlaws() {
    this.breakpoints.forEach((each, at) => {
      const isIt = ({ kind, name, agent }) => kind === each.kind && name === each.name && agent === each.agent;
      const [chip, flaw] = [$("breakpoints").children[at], this.source.flaws.find(isIt)?.flaw];
      chip.classList.toggle("flawed", Boolean(flaw));
      const text = flaw ? ` (${flaw})` : "";
      if (chip.lastChild.textContent !== text) chip.lastChild.textContent = text;
    });
  }

  set(breakpoints) {
    this.breakpoints = breakpoints;
    this.source.send({ breakpoints });
    $("breakpoints").replaceChildren(...breakpoints.map((each) => {
      const chip = element("button", "", breakpointText(each), element("span", "flaw"));
      chip.title = "Remove this breakpoint";
      chip.onclick = () => this.set(this.breakpoints.filter((other) => other !== each));
      return chip;
    }));
    this.showFlaws();
    try {
      sessionStorage.setItem(location.pathname, JSON.stringify(breakpoints));
    } catch {
      // With storage turned off, they last until the tab is reloaded.
    }
  }
}
