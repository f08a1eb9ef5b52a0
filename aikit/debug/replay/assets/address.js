// The address names one moment: an agent, a tick, and the frame if the tick has more than one.

/** What the address asks for, as far as the timeline has it, and a sentence for each fault. */
function readAddress(timeline) {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const place = { problems: [], target: wanted.get("why") ?? "", view: wanted.get("view") };
  const fault = (text) => place.problems.push(text);
  for (const name of wanted.keys()) {
    if (!["agent", "tick", "frame", "why", "view"].includes(name)) {
      fault(`The address has "${name}", which is not one of agent, tick, frame, why and view.`);
    }
  }
  if (timeline.byName.has(wanted.get("agent"))) place.name = wanted.get("agent");
  else if (wanted.has("agent")) fault(`No agent is called "${wanted.get("agent")}".`);
  if (place.target && !timeline.charts.some((chart) => chart.states.includes(place.target))) {
    fault(`No state has the path "${place.target}".`);
    place.target = "";
  }
  if (place.view && !["map", "chart"].includes(place.view)) fault(`There is no view "${place.view}".`);

  const number = (name) => (/^\d+$/.test(wanted.get(name)) ? Number(wanted.get(name)) : NaN);
  const [tick, frame] = [number("tick"), number("frame")];
  const frames = timeline.framesOf(wanted.has("tick") ? tick : timeline.tickOf(frame));
  if (frames.includes(frame)) {
    place.frame = frame;
  } else if (frames.length) {
    // A restore or a reload shares its tick, but is not another time of it.
    const played = frames.filter((each) => !timeline.openings.has(each));
    place.frame = played[0] ?? frames[0];
    if (wanted.has("frame")) fault(`Frame "${wanted.get("frame")}" is not one of tick ${tick}.`);
    if (played.length > 1) fault(`Tick ${tick} is here ${played.length} times, and this is the first.`);
  } else if (wanted.has("tick")) {
    fault(noSuchTick(timeline, wanted.get("tick")));
  } else if (wanted.has("frame")) {
    fault(`There is no frame "${wanted.get("frame")}".`);
  }
  return place;
}

function noSuchTick({ ticks }, text) {
  const [low, high] = [Math.min, Math.max].map((end) => ticks.reduce((a, b) => end(a, b)));
  return `There is no tick "${text}". The recording has ticks ${low} to ${high}.`;
}

/** With no `frame`, the page is following a game. */
function addressOf(timeline, { name, frame, target, view, isLive }) {
  const place = new URLSearchParams(name === undefined ? {} : { agent: name });
  if (frame !== undefined) {
    const tick = timeline.tickOf(frame);
    place.set("tick", tick);
    // A running game may yet play the tick again.
    if (isLive || timeline.framesOf(tick).length > 1) place.set("frame", frame);
  }
  if (target) place.set("why", target);
  if (view) place.set("view", view);
  return `#${place}`;
}

/**
 * Keeps the browser's history. A jump gets an entry of its own, and a small move changes the present
 * one. Nothing is written late, since by then Back may have made another entry the present one.
 */
class Address {
  /** `onVisit` is called when the user goes to another entry. `current()` gives the page's address. */
  constructor(onVisit, current) {
    Object.assign(this, { current, due: null, isHeld: false });
    window.onpopstate = () => {
      this.due = null;
      onVisit();
    };
    // Browsers limit how often the address may change, so a drag or a held key writes as it ends.
    const hold = (isHeld) => {
      this.isHeld = isHeld;
      this.write();
    };
    const listen = (kind, handler) => window.addEventListener(kind, handler, true);
    listen("pointerdown", ({ target }) => hold(Boolean(target.closest("#scrubber, #lanes-scroll, #ruler"))));
    listen("keydown", ({ repeat }) => hold(repeat));
    for (const kind of ["pointerup", "pointercancel", "keyup"]) listen(kind, () => hold(false));
  }

  /** The page shows something else now. */
  moved(isJump) {
    this.due = isJump ? "pushState" : this.due ?? "replaceState";
    this.write();
  }

  write() {
    if (!this.due || this.isHeld) return;
    const [method, address] = [this.due, this.current()];
    this.due = null;
    try {
      if ((location.hash || "#") !== address) history[method](null, "", address);
    } catch {
      // Past its limit, Firefox raises. The next move writes the address again.
    }
  }
}
