// Resizing the panes, and scrolling them by keyboard.

const isStacked = () => matchMedia("(max-width: 900px)").matches;
const shownPanes = () => [...document.querySelectorAll("main > section:not([hidden])")];

/** A handle on the trailing edge of a pane or of the sidebar. */
class Divider {
  static SMALLEST = 90;
  static STEP = 24;
  static all = [];

  constructor(name, box, title) {
    Object.assign(this, { name, box });
    this.handle = html("div", {
      class: "divider", role: "separator", tabindex: 0, "aria-label": `Size of ${title}`,
      title: "Drag or use the arrow keys to resize. A double click or Enter resets all sizes.",
      pointerdown: (event) => this.drag(event), keydown: (event) => this.press(event), dblclick: () => Divider.reset(),
    });
    box.append(this.handle);
    new ResizeObserver(() => this.describe()).observe(box);
    Divider.all.push(this);
  }

  /** Each size is a CSS variable, which the address keeps as in `sizes=ir-share:1.2 sidebar-width:300`. */
  static restore() {
    const sizes = new Map((recalled("sizes") ?? "").split(" ").map((size) => size.split(":")));
    for (const { name, box } of Divider.all) {
      for (const kind of ["share", "width", "height"]) {
        const size = Number(sizes.get(`${name}-${kind}`));
        box.style.setProperty(`--${kind}`, size > 0 && size < Infinity ? size : "");
      }
    }
  }

  static save() {
    const sizes = Divider.all.flatMap(({ name, box: { style } }) =>
      [...style].map((property) => `${name}${property.slice(1)}:${style.getPropertyValue(property)}`));
    remember({ sizes: sizes.join(" ") });
  }

  static reset() {
    remember({ sizes: "" });
    Divider.restore();
  }

  get size() { return this.box.getBoundingClientRect()[isStacked() ? "height" : "width"]; }

  resize(wanted) {
    const { box, size } = this;
    const within = (most) => clamp(wanted, Math.min(Divider.SMALLEST, size), Math.max(most, size));
    if (isStacked()) return box.style.setProperty("--height", Math.round(within(Infinity)));
    if (box.matches("aside")) return box.style.setProperty("--width", Math.round(clamp(wanted, 200, innerWidth / 2)));

    // Two neighbours trade their shares of the width, so the other panes stay where they are.
    const panes = shownPanes();
    const pair = [box, panes[panes.indexOf(box) + 1]];
    const width = sum(pair.map((pane) => pane.getBoundingClientRect().width));
    const share = sum(pair.map((pane) => Number(getComputedStyle(pane).flexGrow) / 100));
    const own = share * within(width - Divider.SMALLEST) / width;
    [own, share - own].forEach((value, index) => pair[index].style.setProperty("--share", value.toFixed(4)));
  }

  describe() {
    this.handle.ariaOrientation = isStacked() ? "horizontal" : "vertical";
    this.handle.ariaValueNow = Math.min(100, Math.round(100 * this.size / (isStacked() ? innerHeight : innerWidth)));
  }

  drag(down) {
    if (down.button !== 0) return;
    const [{ handle, size }, axis, listening] = [this, isStacked() ? "pageY" : "pageX", new AbortController()];
    const { signal } = listening;
    handle.setPointerCapture(down.pointerId);
    handle.addEventListener("pointermove", (move) => this.resize(size + move[axis] - down[axis]), { signal });
    handle.addEventListener("lostpointercapture", () => { listening.abort(); Divider.save(); }, { signal });
  }

  press(event) {
    const direction = (isStacked() ? { ArrowUp: -1, ArrowDown: 1 } : { ArrowLeft: -1, ArrowRight: 1 })[event.key];
    if (hasModifier(event) || !direction && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    if (!direction) return Divider.reset();
    this.resize(this.size + direction * Divider.STEP);
    Divider.save();
  }
}

const hasModifier = ({ ctrlKey, metaKey, altKey }) => ctrlKey || metaKey || altKey;

/**
 * Lets `box` take the focus, and then scroll by `move(right, down)`, where an infinite distance is to the end.
 * Sideways needs Shift, because ← and → alone step through the passes wherever the focus is.
 */
function scrollByKeys(box, title, move) {
  build(box, { tabindex: 0, role: "group", "aria-label": title, keydown(event) {
    const [step, page] = [2 * LineList.ROW, box.clientHeight - LineList.ROW];
    const distance = {
      ArrowUp: [0, -step], ArrowDown: [0, step], PageUp: [0, -page], PageDown: [0, page], Home: [0, -Infinity], End: [0, Infinity],
      ...event.shiftKey && { ArrowLeft: [-2 * step, 0], ArrowRight: [2 * step, 0] },
    }[event.key];
    if (!distance || hasModifier(event)) return;
    event.preventDefault();
    event.stopPropagation();
    move(...distance);
  } }, [...box.children]);
}

const scroller = (box) => (right, down) => box.scrollBy(right, clamp(down, -box.scrollHeight, box.scrollHeight));

