// What every part of the page uses.

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const theme = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);
const parentOf = (path) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
const placeOf = (stack) => stack.active.join(" + ") || "stopped";
const isAwake = (stack, path) => stack.states.includes(path) && !stack.suspended.includes(path);
const own = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);
const endOf = (stack, path) => ({ true: "succeeded", false: "failed" })[own(stack.ended, path)];
const timeLeft = (left) => `${Number(left.toPrecision(3))} left`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const quiet = (text) => element("span", "quiet", text);

/** Strings among the children become text nodes, so a user's text is never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

/** Set a text, or hide its element if there is none. */
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

/** A value, short. One that rounding would make look exact is marked, since it may be a near miss. */
function valueText(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return `${value}`;
  const digits = Math.abs(value) < 1e4 ? value.toPrecision(5) : value.toFixed(1);
  const short = Number(digits);
  return short !== value && digits.endsWith("00") ? `≈${short}` : `${short}`;
}

/** A text's pieces, with the values in place of {0}, {1}... */
function filled(template, values) {
  return template.split(/(\{\{|\}\}|\{\d+\})/).map((piece, at) => {
    if (at % 2 === 0) return piece;
    if (piece.length === 2) return piece[0];
    const value = values[Number(piece.slice(1, -1))];
    return Object.assign(element("b", "", valueText(value)), { title: value });
  });
}

/** What `filled` gives as one string, with all the digits of each value. */
function plainText(pieces) {
  return pieces.map((piece) => piece.title ?? piece).join("");
}

/** The canvas's context, blank, and measured in CSS pixels. */
function blankCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
    [canvas.width, canvas.height] = pixels;
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.font = '11px system-ui, "Liberation Sans", sans-serif';
  pen.textBaseline = "middle";
  pen.textAlign = "left";
  return { pen, width, height };
}

/** The index of the last item that is at most `value`, or -1. */
function lastUpTo(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
