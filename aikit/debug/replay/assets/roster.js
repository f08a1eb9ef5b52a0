// Which agents have a lane: all of a few, and of many, those that the filter lets through.

const FEW_AGENTS = 12;

class Roster {
  constructor(timeline, { onChange, onChoose }) {
    Object.assign(this, { timeline, agents: [], matching: [], offered: new Map() });
    $("filter").oninput = onChange;
    $("filter").onsubmit = (event) => {
      event.preventDefault();
      $("filter-name").blur();
      const typed = this.matching.find(({ name }) => name === $("filter-name").value.trim());
      if (this.matching.length) onChoose((typed ?? this.matching[0]).name);
    };
  }

  /** States and despawns are those of `frame`. The chosen agent keeps its lane in any case. */
  update(chosen, frame) {
    const { agents } = this.timeline;
    if (agents.length > FEW_AGENTS) $("filter").hidden = false;
    const fits = $("filter").hidden ? () => true : this.test(frame);
    this.matching = agents.filter(fits);
    this.names = new Set(this.matching.map(({ name }) => name));
    const shown = agents.filter(({ name }) => name === chosen || this.names.has(name));
    const isSame = shown.length === this.agents.length && shown.every((each, at) => each === this.agents[at]);
    if (!isSame) this.agents = shown;
    if (!$("filter").hidden) this.describe();
  }

  test(frame) {
    const { timeline } = this;
    const text = $("filter-name").value.trim().toLowerCase();
    const [state, group, hidesGone] = [$("filter-state").value, $("filter-group").value, $("filter-gone").checked];
    return (agent) => {
      const life = timeline.lifeAt(agent, frame);
      return agent.name.toLowerCase().includes(text)
        && !(hidesGone && timeline.leftAt(agent, frame) < frame)
        && (!group || life?.group === group)
        && (!state || Boolean(timeline.stackAt(agent, frame)?.states.includes(state)));
    };
  }

  describe() {
    const { agents, charts, groups } = this.timeline;
    if (charts.length !== this.chartCount) this.offer("filter-state", charts.flatMap((chart) => chart.states));
    this.chartCount = charts.length;
    this.offer("filter-group", groups);
    $("filter-group").hidden = !groups.size;
    say("filter-count", `${this.matching.length} of ${agents.length}`);
  }

  /** Options are only ever added, so that a list which is open stays as it is. */
  offer(id, values) {
    const known = this.offered.get(id) ?? this.offered.set(id, new Set()).get(id);
    for (const value of values) {
      if (!known.has(value)) $(id).append(new Option(value, value));
      known.add(value);
    }
  }
}
