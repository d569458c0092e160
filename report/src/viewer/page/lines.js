// Lines of text: their colours, and long lists of them.

/** Only the rows in sight exist, so a list's length costs nothing. */
class LineList {
  static ROW = 18;

  /** `draw` makes a row's element, and `pick` selects the row. */
  constructor(id, draw, pick) {
    Object.assign(this, { box: byId(id), sheet: html("div", {}), rows: [], draw, pick });
    this.box.append(this.sheet);
    this.box.addEventListener("scroll", () => this.paint(false));
    new ResizeObserver(() => this.paint()).observe(this.box);
  }

  show(rows, characters) {
    this.rows = rows;
    this.sheet.style.height = `${rows.length * LineList.ROW}px`;
    this.sheet.style.width = `${greatest(rows.map(characters)) + 8}ch`;
    this.paint();
  }

  get first() { return Math.floor(this.box.scrollTop / LineList.ROW); }
  get count() { return Math.ceil(this.box.clientHeight / LineList.ROW); }

  paint(always = true) {
    const start = clamp(this.first - 10, 0, this.rows.length);
    if (!always && start === this.start) return;
    this.start = start;
    this.sheet.style.paddingTop = `${start * LineList.ROW}px`;
    fill(this.sheet, this.rows.slice(start, start + this.count + 22).map((row) => {
      const element = this.draw(row);
      element.classList.toggle("found", finder.rows.has(row));
      element.classList.toggle("current", row === finder.current);
      element.addEventListener("click", (event) => followName(event) || this.pick(row));
      return element;
    }));
  }

  scrollTo(index, left = this.box.scrollLeft) {
    this.box.scrollTo(left, index * LineList.ROW);
    this.paint();
  }

  /** Scrolls to the first row that passes `test`, unless one is in sight. Says if there is one. */
  reveal(test) {
    const index = this.rows.findIndex(test);
    const inSight = this.rows.slice(this.first + 1, this.first + this.count - 1).some(test);
    if (index >= 0 && !inSight) this.scrollTo(index - Math.floor(this.count / 3));
    return index >= 0;
  }

  /** Scrolls both ways until `text` in `row` is in sight, and gives the row's element. */
  revealText(row, text) {
    this.reveal((other) => other === row);
    this.paint();
    const element = this.sheet.children[this.rows.indexOf(row) - this.start];
    const [found, { left }] = [element && rectangleOf(text, element), this.box.getBoundingClientRect()];
    if (found && (found.left < left || found.right > left + this.box.clientWidth)) {
      this.box.scrollLeft += found.left - left - Math.max(0, this.box.clientWidth - found.width) / 2;
    }
    return element;
  }
}

/** Where `text` first stands in a row, in any case and across the row's colours. */
function rectangleOf(text, row) {
  const [walker, nodes] = [document.createTreeWalker(row, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest(".gutter, del")) nodes.push(walker.currentNode);
  const start = nodes.map((node) => node.data).join("").toLowerCase().indexOf(text);
  if (start < 0) return null;
  const point = (offset) => {
    for (const node of nodes) {
      if (offset <= node.length) return [node, offset];
      offset -= node.length;
    }
    return [nodes.at(-1), nodes.at(-1).length];
  };
  const range = new Range();
  range.setStart(...point(start));
  range.setEnd(...point(start + text.length));
  return range.getBoundingClientRect();
}

/** Brings an element into sight in its list, and leaves the page where it is. */
function scrollWithin(element) {
  const [own, list] = [element, element.parentElement].map((each) => each.getBoundingClientRect());
  element.parentElement.scrollTop += Math.min(own.top - list.top, Math.max(0, own.bottom - list.bottom));
}

/** Selects the value or block whose name was clicked, if one was. */
function followName({ target }) {
  const { node, block } = target.closest("[data-node], [data-block]")?.dataset ?? {};
  if (node) selectNode(Number(node));
  else if (block) selectBlock(Number(block));
  return Boolean(node ?? block);
}

const isLinked = ({ place }) => view.selection.places.has(place);
const classes = (...names) => names.filter(Boolean).join(" ");
const words = (text) => text.match(/\$?"(?:[^"\\]|\\.)*"|[^\s,():"]+|[^]/g) ?? [];

/** A node's text in colour. With `oldText`, the words that differ are shown both ways. */
function nodeText({ text, kind }, oldText) {
  const now = words(text);
  const operation = now.includes("=") ? now.indexOf("=") + 2 : 0;
  const parts = now.map((word, index) => {
    if (index === operation) return span(`op ${kind}`, word);
    if (/^%\d+$/.test(word)) {
      const node = Number(word.slice(1));
      return html("span", { "data-node": node, class: node === view.selection.node ? "hit" : null }, word);
    }
    if (/^b\d+$/.test(word)) return html("span", { "data-block": word.slice(1) }, word);
    return index < operation ? span("type", word) : word;
  });
  if (oldText == null || oldText === text) return parts;

  const old = words(oldText);
  const swap = (from, to) => [html("del", {}, from), html("ins", {}, to)];
  if (old.length === now.length) {
    return parts.map((part, index) => old[index] === now[index] ? part : swap(old[index], part));
  }
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middle = (list) => list.slice(head, list.length - tail);
  return [parts.slice(0, head), swap(middle(old), middle(parts)), parts.slice(now.length - tail)];
}

function nodeLine({ line, mark, old }) {
  const emphasis = line.id === view.selection.node ? "selected" : isLinked(line) && "linked";
  return html("div", { class: classes("line", mark, emphasis), "data-line": line.id },
    span("gutter", SIGNS[mark] ?? ""),
    html("span", {}, nodeText(line, old?.line.text)),
    mark === "moved" && old && span("soft", `  from b${old.block.id}`));
}

/** What a heading says after the block's name. */
function blockFacts({ id, loop, depth, cold }) {
  const looping = loop == null ? "" : loop === id ? `loop, depth ${depth}` : `in loop b${loop}`;
  return [looping, cold && "cold"].filter(Boolean).join(", ");
}

/** How many of `marks` there are of each kind. */
function tally(marks) {
  return span("tally", Object.entries(SIGNS).map(([kind, sign]) => {
    const count = marks.filter((mark) => mark === kind).length;
    return count > 0 && html("span", { class: kind, title: `${counted(count, "node")} ${kind}` }, sign, count);
  }));
}

function irRow(row) {
  if (row.line) return nodeLine(row);
  const { block, mark } = row;
  return html("div", { class: classes("line heading", mark, block.id === view.selection.block && "selected") },
    span("gutter", SIGNS[mark] ?? ""), html("span", {}, `b${block.id}: `, span("soft", blockFacts(block))));
}

/** A line of machine IR, CLIF or assembly. */
function codeRow(row) {
  const isHeading = /^(block\d|function|})/.test(row.text);
  const [, result, operation, operands, comment] = row.text.match(/^([\w, ]+ = )?(\S*)(.*?)( {2}; .*)?$/s);
  const kind = /^(ss|sig|fn)\d/.test(row.text) ? "" : /call/.test(operation) ? "call"
    : /^(j|br|ret|trap|ud2)/.test(operation) ? "control" : "pure";
  return html("div", { class: classes("line", isHeading && "heading", isLinked(row) && "linked") },
    span("gutter", row.offset?.toString(16) ?? ""),
    isHeading ? row.text : [result, span(`op ${kind}`, operation), operands, span("soft", comment)]);
}
