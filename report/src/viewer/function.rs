//! The data that the viewer's page gets about one function.

use super::layout::{Layout, Shape};
use super::places::Places;
use super::snapshot::{self, BlockView, Lines};
use serde::Serialize;
use std::time::Duration;
use tare_ir::{Graph, Module, Pos, Site};

/// The record of one function's compile. Add its stages in order, each followed by its remarks, and
/// then its code. Each `frames` argument lists a site first, and then the calls that it was inlined
/// at.
#[derive(Serialize)]
pub struct FunctionView<'a> {
    name: String,
    stages: Vec<Stage>,
    lines: Lines,
    pub(super) places: Places,
    layouts: Vec<Layout>,
    calls: Vec<Call>,
    listings: Vec<Listing>,
    assembly: Vec<CodeLine>,
    code_bytes: usize,
    backend_ns: u128,
    #[serde(skip)]
    module: &'a Module,
    /// The shapes of the last layout, which is reused for as long as they stay the same.
    #[serde(skip)]
    shapes: Vec<Shape>,
}

#[derive(Serialize)]
struct Stage {
    label: String,
    ns: u128,
    scheduled: bool,
    blocks: Vec<BlockView>,
    layout: usize,
    remarks: Vec<Remark>,
}

#[derive(Serialize)]
struct Remark {
    text: String,
    applied: bool,
    place: Option<usize>,
}

#[derive(Serialize)]
struct Call {
    callee: String,
    depth: usize,
    inlined: bool,
    summary: String,
    place: Option<usize>,
}

/// The function in a back end's own IR.
#[derive(Serialize)]
struct Listing {
    label: String,
    ns: Option<u128>,
    /// There are none if they are those of the listing before.
    lines: Option<Vec<CodeLine>>,
}

#[derive(Serialize, PartialEq)]
struct CodeLine {
    text: String,
    place: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<u32>,
}

impl<'a> FunctionView<'a> {
    /// A view with no stages yet. `name` tells it from the other compiles on the page.
    pub fn new(module: &'a Module, name: String) -> Self {
        Self {
            name,
            stages: vec![],
            lines: Lines::default(),
            places: Places::default(),
            layouts: vec![],
            calls: vec![],
            listings: vec![],
            assembly: vec![],
            code_bytes: 0,
            backend_ns: 0,
            module,
            shapes: vec![],
        }
    }

    /// Adds the graph as a step left it. Nodes are matched with the stage before by their ids.
    pub fn stage(&mut self, label: &str, time: Duration, graph: &Graph) {
        let listed = snapshot::blocks(self.module, graph, &mut self.lines, &mut self.places);
        let (blocks, shapes): (_, Vec<_>) = listed.into_iter().unzip();
        if shapes != self.shapes {
            self.layouts.push(Layout::of(&shapes));
            self.shapes = shapes;
        }
        self.stages.push(Stage {
            label: label.into(),
            ns: time.as_nanos(),
            scheduled: graph.is_scheduled(),
            blocks,
            layout: self.layouts.len() - 1,
            remarks: vec![],
        });
    }

    /// Adds a remark to the last stage.
    pub fn remark(&mut self, frames: &[Site], applied: bool, text: &str) {
        let place = self.places.number(self.module, frames);
        if let Some(stage) = self.stages.last_mut() {
            stage.remarks.push(Remark { text: text.into(), applied, place });
        }
    }

    /// Adds the next call of the inlining tree, in preorder.
    pub fn call(&mut self, frames: &[Site], callee: &str, inlined: bool, summary: String) {
        let (place, depth) = (self.places.number(self.module, frames), frames.len());
        self.calls.push(Call { callee: callee.into(), depth, inlined, summary, place });
    }

    /// Adds the machine IR after a pass of the back end. Its positions are those of `graph`.
    pub fn machine_ir(
        &mut self,
        graph: &Graph,
        label: &str,
        time: Duration,
        lines: Vec<(String, Option<Pos>)>,
    ) {
        let line = |(text, pos): (String, _)| self.code_line(graph, text.trim(), pos);
        let lines = Some(lines.into_iter().map(line).collect());
        let before = self.listings.iter().rev().find_map(|listing| listing.lines.as_ref());
        let lines = lines.filter(|lines| Some(lines) != before);
        self.listings.push(Listing { label: label.into(), ns: Some(time.as_nanos()), lines });
    }

    fn code_line(&mut self, graph: &Graph, text: &str, pos: Option<Pos>) -> CodeLine {
        let frames: Vec<_> = pos.into_iter().flat_map(|pos| graph.frames(pos)).collect();
        CodeLine {
            text: text.into(),
            place: self.places.number(self.module, &frames),
            offset: None,
        }
    }

    /// Adds Cranelift's IR, whose source locations are positions of `graph`.
    pub fn clif(&mut self, graph: &Graph, text: &str) {
        let mut lines = Vec::new();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let located = line.strip_prefix('@').and_then(|rest| rest.split_once(' '));
            let pos = located.and_then(|(pos, _)| u32::from_str_radix(pos, 16).ok());
            let pos = pos.filter(|&pos| (pos as usize) < graph.positions().len());
            let text = located.map_or(line, |(_, text)| text).trim();
            lines.push(self.code_line(graph, text, pos.map(Pos::from_u32)));
        }
        self.listings.push(Listing { label: "CLIF".into(), ns: None, lines: Some(lines) });
    }

    /// Adds the next machine instruction.
    pub fn instruction(&mut self, offset: u32, text: String, frames: &[Site]) {
        let place = self.places.number(self.module, frames);
        self.assembly.push(CodeLine { text, place, offset: Some(offset) });
    }

    /// Says how long the back end took, and how many bytes it made.
    pub fn backend(&mut self, time: Duration, code_bytes: usize) {
        (self.backend_ns, self.code_bytes) = (time.as_nanos(), code_bytes);
    }
}
