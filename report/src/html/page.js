// What every page shares: its data, making elements, and numbers as people read them.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

/** Spells out control characters, and those that would reorder a line. */
function printable(text) {
  const spell = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return String(text).replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, spell);
}

/** Replaces an element's children. Strings become text, never markup. */
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child == null || child === false) continue;
    element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, printable(value));
  }
  return fill(element, children);
}

const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (name, ...children) => html("span", { class: name }, children);

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);

/** A whole or large number in full; any other to three digits. */
function number(value) {
  const whole = Number.isInteger(value) || Math.abs(value) >= 100;
  return whole ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3);
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** `value` in the multiple of `unit` that suits it. */
function quantity(value, unit) {
  const scaled = (step, names) => {
    let index = 0;
    for (; index + 1 < names.length && Math.abs(value) >= step - 0.5; index++) value /= step;
    return `${number(value)} ${names[index]}`;
  };
  switch (unit.split("/")[0]) {
    case "ns": return scaled(1000, ["ns", "µs", "ms", "s"]);
    case "B": return scaled(1024, ["B", "KiB", "MiB", "GiB"]);
    case "ratio": return value.toFixed(3);
    case "exponent": return value.toFixed(2);
    default: return number(value);
  }
}

const contains = (text, part) => String(text).toLowerCase().includes(part.trim().toLowerCase());

/** The reader's choices are kept by name in the URL's fragment, so they survive when the page is generated again. */
const recalled = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

function remember(choices) {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(choices)) address.set(key, value);
  history.replaceState(null, "", `#${address}`);
}

/** Applies what the address says, now and whenever the reader edits it or follows a link within the page. */
function followAddress(apply) {
  apply();
  addEventListener("hashchange", apply);
}

followAddress(() => {
  if (recalled("theme")) document.documentElement.dataset.theme = recalled("theme");
});
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = (dataset.theme ?? system) === "dark" ? "light" : "dark";
  remember({ theme: dataset.theme });
});

