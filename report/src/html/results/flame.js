// A flame graph for the rows that have stack samples.

function flameSection(rows) {
  const sampled = rows.filter((row) => Object.keys(row.stack?.stacks ?? {}).length > 0);
  if (sampled.length === 0) return null;
  const [box, labelOf] = [html("div", { class: "flames" }), labeller(sampled)];
  const show = (row) => drawFlames(box, callTree(row.stack.stacks));
  show(sampled[0]);
  return section("Where the time goes",
    "Callers stand above their callees, and width is samples. Click a frame to zoom in, and one above it to zoom out.",
    html("select", { "aria-label": "Row", change: ({ target }) => show(sampled[target.selectedIndex]) },
      sampled.map((row) => html("option", {}, labelOf(row)))),
    box);
}

function callTree(stacks) {
  const frame = (name, parent) => ({ name, parent, samples: 0, children: new Map() });
  const root = frame("all", null);
  for (const [stack, samples] of Object.entries(stacks)) {
    let at = root;
    root.samples += samples;
    for (const name of stack.split(";")) {
      if (!at.children.has(name)) at.children.set(name, frame(name, at));
      at = at.children.get(name);
      at.samples += samples;
    }
  }
  return root;
}

const withoutModules = (name) => name.replace(/\b[a-z_][a-z\d_]*::(?=[\w<])/g, "");

/** Draws `focus` at full width, under its callers. */
function drawFlames(box, focus) {
  const [ROW, NARROWEST] = [18, 0.001];
  const callers = [];
  for (let at = focus.parent; at; at = at.parent) callers.unshift(at);
  const total = (callers[0] ?? focus).samples;
  const placed = callers.map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
  const pending = [{ frame: focus, depth: callers.length, left: 0, width: 1 }];
  while (pending.length > 0) {
    const parent = pending.pop();
    placed.push(parent);
    let { left } = parent;
    for (const frame of [...parent.frame.children.values()].sort((a, b) => b.samples - a.samples)) {
      const width = frame.samples / focus.samples;
      if (width >= NARROWEST) pending.push({ frame, depth: parent.depth + 1, left, width });
      left += width;
    }
  }
  box.style.height = `${(greatest(placed.map(({ depth }) => depth)) + 1) * ROW}px`;
  fill(box, placed.map(({ frame, depth, left, width }) => {
    // The more of a frame's time is its own, the stronger its colour.
    const own = 1 - sum([...frame.children.values()].map(({ samples }) => samples)) / frame.samples;
    return html("div", {
      class: "flame",
      style: `top:${depth * ROW}px;left:${percent(left)};width:${percent(width)};--heat:${18 + 32 * own}%`,
      title: `${frame.name}: ${counted(frame.samples, "sample")}, ${(frame.samples / total * 100).toFixed(1)}%`,
      click: () => drawFlames(box, frame),
    }, width > 0.02 && (frame.name.length > width * 160 ? withoutModules(frame.name) : frame.name));
  }));
}

