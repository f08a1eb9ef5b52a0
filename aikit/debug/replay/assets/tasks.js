// How the chosen agent's tasks stood as the tick ended.

const OPTION_MARKS = { chosen: "✓", option: "·", out: "✗" };
const VERBS = { claim: "holds ", kept: "keeps " };

function taskLine(row, stack, chart) {
  const name = element("span", "name", nameOf(row.path) || chart.name);
  const line = element("div", "task", name, element("span", "text", (VERBS[row.kind] ?? "") + row.text));
  const hasFailed = ["failed", "lapsed"].includes(row.kind);
  if (row.kind in OPTION_MARKS) line.prepend(element("span", "mark", OPTION_MARKS[row.kind]));
  if (typeof row.left === "number") line.append(element("b", "", timeLeft(row.left)));
  if (row.kind === "timer" && stack.suspended.includes(row.path)) line.append(quiet("suspended"));
  if (hasFailed && !endOf(stack, row.path)) line.append(quiet("when it last ended"));
  line.title = `${row.path || chart.name}: ${row.text}`;
  line.dataset.kind = hasFailed ? "failed" : row.kind;
  return line;
}

/** The rows as groups of lines, each of which is about one state. */
function taskGroups(rows, stack, chart) {
  const groups = [];
  for (const row of rows) {
    const [line, last] = [taskLine(row, stack, chart), groups.at(-1)];
    const isRunning = ["task", "timer"].includes(row.kind);
    // A state that is a step, a loop and a choice at once has one line for them all.
    if ((isRunning || row.kind === "pick") && last?.isRunning && last.path === row.path) {
      line.lastChild.classList.toggle("pick", row.kind === "pick");
      last.lines[0].append(quiet("·"), ...[...line.children].slice(1));
      last.lines[0].title += `, ${row.text}`;
    } else if (row.kind in OPTION_MARKS && last) {
      last.options.push(line);
    } else {
      groups.push({ isRunning, kind: row.kind, path: row.path, lines: [line], options: [] });
    }
  }
  // What was picked comes first, and what is out comes last.
  const rank = (line) => Object.keys(OPTION_MARKS).indexOf(line.dataset.kind);
  for (const { lines, options } of groups) lines.push(...options.sort((a, b) => rank(a) - rank(b)));
  return groups;
}

/** A failure comes first, then the running step and the scores, since the panel is small. */
function showTasks(rows, stack, chart) {
  const groups = taskGroups(rows, stack, chart);
  const running = groups.filter((group) => group.isRunning).reverse();
  const ordered = new Set([
    ...groups.filter(({ kind }) => kind === "failed"),
    ...running.slice(0, 1),
    ...running.filter(({ lines }) => lines.length > 1),
    ...groups.filter((group) => !group.isRunning),
    ...running,
  ]);
  const lines = [...ordered].flatMap((group) => group.lines);
  if (lines.length) $("tasks-panel").hidden = false;
  $("tasks").replaceChildren(...(lines.length ? lines : [quiet("No task is running.")]));
}
