// Finds loops in the machine code that ran. An instruction is `[offset, text, kind, count]`.

/** The successors of each instruction, by index. */
function controlFlow(code) {
  const indexAt = new Map(code.map(([offset], index) => [offset, index]));
  const successors = code.map(([offset, text], index) => {
    const target = text.match(/^j\w+ (0x[\da-f]+|\d+)$/)?.[1];
    // Code that never ran is left out, so a branch, which has at most six bytes, may have nothing behind it.
    const fallsThrough = index + 1 < code.length && !/^(jmp|ret|ud2)\b/.test(text) && !(target && code[index + 1][0] > offset + 6);
    return [fallsThrough ? index + 1 : null, indexAt.get(Number(target))].filter((next) => next != null);
  });
  // Whatever ran, and has no other way in, is taken to be a target of the jump tables.
  const reached = new Set([0, ...successors.flat()]);
  const cases = [...code.keys()].filter((index) => !reached.has(index));
  return successors.map((next, index) => /^jmp (r([a-d]x|[sd]i|\d+)|.*\[.*\*8.*)$/.test(code[index][1]) ? cases : next);
}

/** The nodes that can be reached from `start` by at least one edge. */
function reachable(start, edges) {
  const seen = new Set(edges[start]);
  for (const node of seen) for (const next of edges[node]) seen.add(next);
  return seen;
}

/**
 * The indices of the innermost loop around an instruction, in order; none if it is in no loop. A loop is a
 * strongly connected component, and its inner loops are those left without the edges to its entries (Steensgaard).
 * Backward jumps alone would not do, since cold blocks are placed last and jump back.
 */
function loopAround(code, index) {
  let [successors, loop] = [controlFlow(code), []];
  for (;;) {
    const predecessors = code.map(() => []);
    successors.forEach((targets, from) => targets.forEach((to) => predecessors[to].push(from)));
    const ahead = reachable(index, successors);
    const component = new Set([...reachable(index, predecessors)].filter((node) => ahead.has(node)));
    if (component.size === 0 || component.size === loop.length) return loop;
    loop = [...component].sort((a, b) => a - b);
    const entries = new Set(loop.filter((node) => node === 0 || predecessors[node].some((from) => !component.has(from))));
    successors = successors.map((targets) => targets.filter((to) => !entries.has(to)));
  }
}

