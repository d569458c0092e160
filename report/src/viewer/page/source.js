// The source pane. It shows one of the function's files at a time.

const hasText = ({ file }) => file != null && Object.hasOwn(data.sources, file);

/** The rows of each file that the function has code from, its own file first. */
function sourceFiles({ places }) {
  const known = places.filter(hasText).sort((a, b) => (a.caller != null) - (b.caller != null));
  return new Map([...Map.groupBy(known, ({ file }) => file)].map(([file, inFile]) => {
    const withCode = new Set(inFile.map(({ line }) => line));
    return [file, data.sources[file].map((text, index) => ({ file, text, line: index + 1, hasCode: withCode.has(index + 1) }))];
  }));
}

function showFile(file) {
  const rows = view.files.get(file) ?? [];
  if (rows === lists.source.rows) return;
  byId("files").selectedIndex = [...view.files.keys()].indexOf(file);
  lists.source.box.style.setProperty("--gutter", `${String(rows.length).length + 1}ch`);
  lists.source.show(rows, ({ text }) => text.length);
  const inFile = view.compiled.places.filter((place) => place.file === file);
  const own = inFile.filter(({ caller }) => caller == null);
  lists.source.scrollTo(rows.length && least((own.length > 0 ? own : inFile).map(({ line }) => line)) - 4, 0);
}

function showSources() {
  fill(byId("files"), [...view.files.keys()].map((file) => html("option", { title: file }, file.split("/").at(-1))));
  byId("files").hidden = view.files.size === 0;
  showFile([...view.files.keys()][0]);
}

const isSameLine = (a, b) => a != null && a.file === b.file && a.line === b.line;

function selectSourceRow(row) {
  select({ source: row, places: view.compiled.placesUnder((place) => isSameLine(row, place)) });
}

function sourceRow(row) {
  const { text, line, hasCode } = row;
  const { source, callers } = view.selection;
  const emphasis = isSameLine(source, row) ? "selected" : callers?.some((caller) => isSameLine(caller, row)) && "caller";
  const shown = (piece) => piece.replaceAll("\t", "    ");
  let parts = shown(text);
  if (emphasis === "selected" && source.column > 0) {
    const [characters, column] = [[...text], source.column - 1];
    const [, word, rest] = characters.slice(column).join("").match(/^(\w+|.?)(.*)/su);
    parts = [shown(characters.slice(0, column).join("")), span("hit", word), shown(rest)];
  }
  return html("div", { class: classes("line", emphasis, !hasCode && "unused") }, span("gutter", line), parts);
}

byId("files").addEventListener("change", ({ target }) => showFile([...view.files.keys()][target.selectedIndex]));

