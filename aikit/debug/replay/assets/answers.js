// Why an agent did not go to a state. Every word and verdict comes from Python's `Answerer`; this
// only picks out those for one state, as `report` does there.

const NO_WAY = "No rule leads there; only a command can.";
const NO_ASIDES = { texts: {}, scores: {}, failures: [], lefts: [] };

const isWithin = (path, above) => !above || `${path}/`.startsWith(`${above}/`);

/** How a verdict's rule or step leads to a state; undefined if it does not. */
function wayTo({ kind, leads }, target) {
  if (kind !== "step") return own(leads, target);
  return Object.keys(leads).some((step) => isWithin(target, step)) ? "" : undefined;
}

/** A verdict with the values in its texts, which are then lists of pieces. */
function worded(verdict, { values, asides }, how = "") {
  const aside = own(asides.texts, verdict.topic);
  const ending = aside === undefined ? [verdict.otherwise] : filled(aside, asides.lefts);
  const terms = own(asides.scores, verdict.scores) ?? verdict.terms;
  return {
    ...verdict,
    how,
    reason: [...filled(verdict.reason, values), ...ending],
    terms: terms.map((term) => ({ ...term, text: filled(term.text, values) })),
  };
}

function whyNot(name, activity, chart, target) {
  const { answers, findings, asides } = activity;
  const dormant = chart.dormant.filter(({ place }) => !findings.places.includes(place));
  const verdicts = [...answers, ...dormant]
    .filter((verdict) => wayTo(verdict, target) !== undefined)
    .sort((a, b) => a.rank - b.rank || a.place - b.place)
    .map((verdict) => worded(verdict, activity, wayTo(verdict, target)));
  const finding = own(findings.states, target) ?? plainText(filled(findings.elsewhere, [target]));
  const failures = asides.failures.filter(({ within }) => isWithin(target, within)).map(({ text }) => text);
  const hasNoWay = !verdicts.length && !findings.reached.includes(target);
  return { summary: `${name} ${finding}.${failures.join("")}${hasNoWay ? ` ${NO_WAY}` : ""}`, verdicts };
}

/** Whether something other than its own condition kept a rule from going to `target`. */
function isHeldBack({ answers, findings }, target) {
  // A step has no verdict while it runs, but one may be passed over in the tick in which it ended.
  const counts = ({ kind }) => kind === "step" || !findings.reached.includes(target);
  return answers.some((verdict) => verdict.held && wayTo(verdict, target) !== undefined && counts(verdict));
}
