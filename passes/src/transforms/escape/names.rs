//! A preliminary analysis that finds the references which may point to a virtual object, and
//! computes their liveness.

use super::{ELEMENTS, FIELDS, LIVE};
use tare::ir::{Block, Cfg, Dominators, Graph, Groups, Module, Node, Op, SideTable, Type};
use tare::{Context, Remarks};

/// What the analysis knows before it starts. A *name* is an allocation that is small enough, or a
/// parameter, alias or read that may give such an object.
pub(super) struct Names {
    pub cfg: Cfg,
    pub dominators: Dominators,
    kinds: SideTable<Node, Kind>,
    /// The names that are live into each block, without its parameters.
    pub live: Groups<Block, Node>,
    /// The pure users of names. They are in no block, so each is handled right after the last of
    /// its inputs is defined, and is listed under that input.
    pub tests: Groups<Node, Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    NotAName,
    Followed,
    /// Made real where it is defined, as a pure node picks between it and another reference.
    Selected,
    /// Made real where it is defined, as too many others are live.
    Crowded,
}

impl Names {
    /// `None` if the graph allocates nothing that could be virtual.
    pub fn new(graph: &Graph, context: &Context, remarks: &mut Remarks) -> Option<Names> {
        let (mut allocations, [fields, elements]) =
            (Vec::new(), [FIELDS, ELEMENTS].map(|it| context.option(it)));
        for &node in graph.reverse_postorder().iter().flat_map(|&block| graph.body(block)) {
            let most = || if matches!(graph.op(node), Op::New(_)) { fields } else { elements };
            if known_size(graph, context.module(), node).is_some_and(|size| size <= most()) {
                allocations.push(node);
            } else if graph.op(node).is_allocation() {
                remarks.missed(graph, node, || {
                    format!(
                        "this allocation stays: only structs of up to {fields} fields and \
                         arrays of a constant length up to {elements} are replaced"
                    )
                });
            }
        }
        if allocations.is_empty() {
            return None;
        }
        let cfg = Cfg::new(graph);
        let mut kinds = spread(graph, &cfg, allocations);
        let places = places(graph, &cfg);
        let tests = anchor_tests(graph, &cfg, &places, &mut kinds);
        let live = live_names(graph, &cfg, &places, &tests, &mut kinds, context.option(LIVE) as u8);
        let tests = Groups::new(graph.node_count(), tests.iter().copied());
        Some(Names { dominators: Dominators::new(&cfg), cfg, kinds, live, tests })
    }

    #[inline]
    pub fn kind(&self, node: Node) -> Kind {
        self.kinds.get(node).copied().unwrap_or(Kind::NotAName)
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.kind(node) != Kind::NotAName
    }
}

/// The number of fields or elements, if the node allocates an object and that is known.
#[inline]
pub(super) fn known_size(graph: &Graph, module: &Module, node: Node) -> Option<usize> {
    match graph.op(node) {
        Op::New(class) => Some(module.classes[class].fields.len()),
        Op::NewArray(_) => graph.int(graph.input(node, 0))?.try_into().ok(),
        _ => None,
    }
}

/// Marks every node that an allocation may flow to, through aliases, reads and block parameters.
fn spread(graph: &Graph, cfg: &Cfg, mut work: Vec<Node>) -> SideTable<Node, Kind> {
    let mut flows = Vec::new();
    for &block in cfg.order() {
        for &node in graph.body(block).iter().filter(|&&node| graph.ty(node) == Type::Ref) {
            if graph.op(node).is_alias()
                || matches!(graph.op(node), Op::GetField(_) | Op::GetElement(_))
            {
                flows.push((graph.input(node, 0), node));
            }
        }
        for &edge in graph.edges(block) {
            let passed = graph.args(edge).zip(graph.params(edge.target()).iter().copied());
            flows.extend(passed.filter(|&(arg, _)| graph.ty(arg) == Type::Ref));
        }
    }
    let flows: Groups<Node, Node> = Groups::new(graph.node_count(), flows.iter().copied());
    let mut kinds = SideTable::new(graph.node_count(), Kind::NotAName);
    while let Some(node) = work.pop() {
        if std::mem::replace(&mut kinds[node], Kind::Followed) == Kind::NotAName {
            work.extend(&flows[node]);
        }
    }
    kinds
}

/// Each fixed node's block, and a number that grows in the order of the walk.
type Places = SideTable<Node, (Block, u32)>;

fn places(graph: &Graph, cfg: &Cfg) -> Places {
    let (mut places, mut step) = (SideTable::new(graph.node_count(), (Graph::ENTRY, 0)), 0);
    for &block in cfg.order() {
        for &node in graph.params(block).iter().chain(graph.body(block)) {
            step += 1;
            places[node] = (block, step);
        }
    }
    places
}

/// Pairs each test of a name with the last of its inputs to be defined.
fn anchor_tests(
    graph: &Graph,
    cfg: &Cfg,
    places: &Places,
    kinds: &mut SideTable<Node, Kind>,
) -> Vec<(Node, Node)> {
    let mut tests = Vec::new();
    for node in graph.nodes_of(cfg.order()).into_iter().filter(|&node| graph.op(node).is_pure()) {
        if graph.inputs(node).all(|input| kinds[input] == Kind::NotAName) {
            continue;
        }
        let has_place = |input| {
            matches!(graph.op(input), Op::Const | Op::Text(_) | Op::Static(_))
                || !graph.op(input).is_pure()
        };
        if matches!(graph.op(node), Op::Test(_) | Op::ArrayLen | Op::Compare(_))
            && graph.inputs(node).all(has_place)
        {
            let last = graph.inputs(node).max_by_key(|&input| places[input].1);
            tests.extend(last.map(|last| (last, node)));
            continue;
        }
        for input in graph.inputs(node) {
            if kinds[input] == Kind::Followed {
                kinds[input] = Kind::Selected;
            }
        }
    }
    tests
}

/// Walks back from each use to the definition. No block is entered more than `most` times: a further name
/// is made real where it is defined.
fn live_names(
    graph: &Graph,
    cfg: &Cfg,
    places: &Places,
    tests: &[(Node, Node)],
    kinds: &mut SideTable<Node, Kind>,
    most: u8,
) -> Groups<Block, Node> {
    let mut uses = Vec::new();
    let mut used_in = |block, node| {
        if kinds[node] == Kind::Followed && places[node].0 != block {
            uses.push((node, block));
        }
    };
    for &block in cfg.order() {
        for &user in graph.body(block).iter().chain([&graph.terminator(block)]) {
            graph.inputs(user).for_each(|input| used_in(block, input));
        }
        let args = graph.edges(block).iter().flat_map(|&edge| graph.args(edge));
        args.for_each(|arg| used_in(block, arg));
    }
    for &(anchor, test) in tests {
        graph.inputs(test).for_each(|input| used_in(places[anchor].0, input));
    }
    let uses: Groups<Node, Block> = Groups::new(graph.node_count(), uses.iter().copied());

    let mut visits = SideTable::new(graph.block_count(), (0, None));
    let (mut live, mut work) = (Vec::new(), Vec::new());
    let fixed = |&block| graph.params(block).iter().chain(graph.body(block));
    for &name in cfg.order().iter().flat_map(fixed) {
        let before = live.len();
        work.extend_from_slice(&uses[name]);
        while let Some(block) = work.pop() {
            let (count, latest) = visits[block];
            if block == places[name].0 || latest == Some(name) {
                continue;
            }
            if count == most {
                kinds[name] = Kind::Crowded;
                live.truncate(before);
                work.clear();
                break;
            }
            visits[block] = (count + 1, Some(name));
            live.push((block, name));
            work.extend(cfg.incoming(block).iter().map(|&(source, _)| source));
        }
    }
    Groups::new(graph.block_count(), live.iter().copied())
}
