//! Parses and verifies one function's body. A name may be used before it is defined, so a first
//! pass creates every block and node, and a second fills in their operations and inputs.

use super::lex::{Line, Parsed};
use super::{FunctionNames, Word, read_constant};
use crate::*;
use rustc_hash::FxHashMap;

/// A function's lines, with the offset of its heading and what that says about them.
#[derive(Default)]
pub(super) struct Source<'a> {
    pub offset: usize,
    pub scheduled: bool,
    pub lines: Vec<Line<'a>>,
}

pub(super) fn parse(
    module: &Module,
    names: &FunctionNames,
    function: FuncId,
    Source { offset, scheduled, lines }: Source,
) -> Parsed<Graph> {
    let mut graph = Graph::new(function, &[]);
    if scheduled {
        graph.mark_scheduled();
    }
    let (values, labels, positions, offsets) = Default::default();
    let mut body = Body { names, graph, values, labels, positions, offsets };
    let blocks = body.declare(lines)?;
    if blocks.is_empty() {
        return Err((offset, "this function has no blocks".into()));
    }
    for block in blocks {
        body.define(block)?;
    }
    verify(&body.graph, module).map_err(|error| {
        (body.offsets.get(&error.node).copied().unwrap_or(offset), error.problem)
    })?;
    body.graph.compact();
    Ok(body.graph)
}

struct Body<'a> {
    names: &'a FunctionNames,
    graph: Graph,
    values: FxHashMap<&'a str, Node>,
    labels: FxHashMap<&'a str, Block>,
    positions: FxHashMap<Position, Pos>,
    offsets: FxHashMap<Node, usize>,
}

/// A block, where its label is, and its nodes with the rest of their lines.
type Declared<'a> = (Block, usize, Vec<(Node, Line<'a>)>);

impl<'a> Body<'a> {
    fn declare(&mut self, lines: Vec<Line<'a>>) -> Parsed<Vec<Declared<'a>>> {
        let mut blocks: Vec<Declared> = Vec::new();
        for mut line in lines {
            let offset = line.offset();
            if line.last() == Some(":") {
                let block = if blocks.is_empty() { Graph::ENTRY } else { self.graph.add_block() };
                self.label(block, &mut line)?;
                blocks.push((block, offset, Vec::new()));
                continue;
            }
            let (_, _, nodes) =
                blocks.last_mut().ok_or_else(|| line.expected("a label such as `entry:`"))?;
            let add = |graph: &mut Graph, ty| graph.add(Op::Const, ty, &[], Pos::default());
            let node = if line.peek().is_some_and(is_value) {
                let node = self.definition(&mut line, add)?;
                line.expect("=")?;
                node
            } else {
                add(&mut self.graph, Type::None)
            };
            self.offsets.insert(node, offset);
            nodes.push((node, line));
        }
        Ok(blocks)
    }

    fn label(&mut self, block: Block, line: &mut Line<'a>) -> Parsed<()> {
        let offset = line.offset();
        let label = line.take("a label", |word| is_plain(word).then_some(word))?;
        if self.labels.insert(label, block).is_some() {
            return Err((offset, "another block has this label".into()));
        }
        line.parenthesized(|line| self.definition(line, |graph, ty| graph.add_param(block, ty)))?;
        self.graph.set_cold(block, line.eat("cold"));
        line.expect(":")?;
        line.finish()
    }

    /// Reads `%name: type`.
    fn definition(
        &mut self,
        line: &mut Line<'a>,
        make: impl FnOnce(&mut Graph, Type) -> Node,
    ) -> Parsed<Node> {
        let offset = line.offset();
        let name = line.take("a name such as `%x`", |word| is_value(word).then_some(word))?;
        line.expect(":")?;
        let node = make(&mut self.graph, line.word("a type such as `i32`")?);
        self.offsets.insert(node, offset);
        self.values
            .insert(name, node)
            .map_or(Ok(node), |_| Err((offset, "another value has this name".into())))
    }

    fn define(&mut self, (block, label_offset, nodes): Declared<'a>) -> Parsed<()> {
        let mut ended = false;
        for (node, mut line) in nodes {
            let (offset, ty) = (line.offset(), self.graph.ty(node));
            if ended {
                let problem = "the block has already ended; start another with a label";
                return Err((offset, problem.into()));
            }
            let op = self.operation(&mut line)?;
            ended = op.effect() == Effect::Terminate;
            if op == Op::Const {
                let bits =
                    line.take(&format!("a constant of type {ty}"), |word| read_constant(ty, word))?;
                self.graph.rewrite_as_constant(node, bits);
            }
            let (inputs, edges) = self.operands(&mut line, ended)?;
            let pos = self.position(&mut line)?;
            line.finish()?;
            if op != Op::Const {
                self.graph.rewrite(node, op, &inputs);
                self.graph.set_pos(node, pos);
            }
            if ended {
                self.graph.terminate(block, op, &inputs, &edges, pos);
                self.offsets.insert(self.graph.terminator(block), offset);
            } else if self.graph.is_scheduled() || !op.is_pure() {
                self.graph.append(block, node);
            }
        }
        if ended {
            Ok(())
        } else {
            Err((label_offset, "this block needs an ending, such as `return` or `jump`".into()))
        }
    }

    fn operation(&self, line: &mut Line) -> Parsed<Op> {
        if let Some((op, rest)) = Op::read(line.rest(), self.names)
            && !matches!(op, Op::Param | Op::Gone)
        {
            line.skip(line.rest().len() - rest.len());
            return Ok(op);
        }
        let (offset, words) = (line.offset(), line.rest().iter().map(|&(_, word)| word));
        let words: Vec<_> =
            words.take_while(|word| is_plain(word) || word.starts_with('$')).collect();
        let is_unknown =
            |word: &&&str| word.starts_with('$') && FuncId::read(word, self.names).is_none();
        let spelled = words.join(" ").escape_debug().to_string();
        Err(match words.iter().find(is_unknown) {
            Some(name) => (offset, format!("no function is named `{}`", name.escape_debug())),
            None if words.is_empty() => line.expected("an operation"),
            None => (offset, format!("`{spelled}` is not an operation with its immediates")),
        })
    }

    fn operands(&mut self, line: &mut Line, has_edges: bool) -> Parsed<(Vec<Node>, Vec<Edge>)> {
        let (mut inputs, mut edges) = (Vec::new(), Vec::new());
        let mut more = !matches!(line.peek(), None | Some("@"));
        while more {
            if has_edges && !(edges.is_empty() && line.peek().is_some_and(is_value)) {
                let target =
                    line.take("the label of a block", |word| self.labels.get(word).copied())?;
                let args = line.parenthesized(|line| self.value(line))?;
                let weight = if line.eat("weight") { line.word("a number")? } else { 0 };
                edges.push(self.graph.edge(target, &args).weighted(weight));
            } else {
                inputs.push(self.value(line)?);
            }
            more = line.eat(",");
        }
        Ok((inputs, edges))
    }

    fn value(&self, line: &mut Line) -> Parsed<Node> {
        line.take("a value that this function defines", |word| self.values.get(word).copied())
    }

    /// Reads `@$inlined 12 @40`: sites from the innermost to one in this function.
    fn position(&mut self, line: &mut Line) -> Parsed<Pos> {
        let (offset, own, mut sites) = (line.offset(), self.graph.function(), Vec::new());
        while line.eat("@") {
            let function = line.take_if(|word| FuncId::read(word, self.names)).unwrap_or(own);
            sites.push(Site::new(function, line.word("a declared function or an offset")?));
        }
        if sites.last().is_some_and(|site| site.function() != own) {
            return Err((offset, "a position must end with an offset in this function".into()));
        }
        let intern = |inlined_at, &site| {
            let position = Position::new(site, inlined_at);
            let add = || self.graph.add_position(position);
            Some(*self.positions.entry(position).or_insert_with(add))
        };
        Ok(sites.iter().rev().fold(None, intern).unwrap_or_default())
    }
}

fn is_value(word: &str) -> bool {
    word.starts_with('%')
}

fn is_plain(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
}
