// The slider, the tick and the time, and what kind of moment is shown.

const OPENINGS = {
  restore: "This is the moment just after a restore.",
  reload: "This is the moment just after a reload.",
};
const SEQUELS = {
  restore: "A save was restored after this.",
  reload: "A machine was reloaded after this.",
};

class Clock {
  constructor(timeline, { onSeek }) {
    Object.assign(this, { timeline, onSeek, isDragged: false });
    $("scrubber").oninput = (event) => onSeek(event.target.valueAsNumber);
    $("scrubber").onpointerdown = () => (this.isDragged = true);
    for (const kind of ["pointerup", "pointercancel"]) window.addEventListener(kind, () => (this.isDragged = false));
    $("tick").onchange = (event) => this.goToTick(event.target.value);
    $("tick").onfocus = (event) => event.target.select();
    $("tick").onblur = () => this.show(this.frame);
    $("again").onclick = () => {
      const frames = timeline.framesOf(timeline.tickOf(this.frame));
      onSeek(frames[(frames.indexOf(this.frame) + 1) % frames.length]);
    };
  }

  /** Of a tick that was played more than once, the nearest time. */
  goToTick(text) {
    const { timeline } = this;
    const away = (frame) => Math.abs(frame - this.frame) + (timeline.openings.has(frame) ? timeline.ticks.length : 0);
    const [nearest] = timeline.framesOf(Number(text)).sort((a, b) => away(a) - away(b));
    if (text && nearest !== undefined) this.onSeek(nearest);
    else if (text) say("notice", noSuchTick(timeline, text));
  }

  /** Nothing beside the slider changes its width, or the slider would leap under the pointer. */
  show(frame) {
    const { timeline } = this;
    const [tick, frames] = [timeline.tickOf(frame), timeline.framesOf(timeline.tickOf(frame))];
    this.frame = frame;
    if (!this.isDragged) Object.assign($("scrubber"), { min: timeline.first, max: timeline.last, value: frame });
    if (document.activeElement !== $("tick")) $("tick").value = tick;
    $("time").textContent = $("time").title = `time ${timeline.timeOf(frame).toFixed(2)}`;
    say("again", frames.length > 1 ? `${frames.indexOf(frame) + 1} of ${frames.length}` : "");
    say("moment", OPENINGS[timeline.openings.get(frame)] ?? SEQUELS[timeline.openings.get(frame + 1)] ?? "");
  }
}
