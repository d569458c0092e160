//! Type propagation for references. The pass infers each reference's type from allocations, casts,
//! type tests and declarations. It uses the types to remove redundant casts and null checks, to
//! decide type tests, and to fold reads of immutable fields.
//!
//! A node's type depends only on its inputs, so it is valid wherever the node is scheduled. What a
//! check or a branch proves holds only in the code that it dominates. Such a fact is attached to an
//! *alias*: a fixed node that yields the same reference, like a pi node in Graal. Dominated users
//! are redirected to the alias, so no later pass can move an access above the check that made it
//! safe.
//!
//! The blocks are visited once, in preorder of the dominator tree, so the parameters of a loop
//! header keep an unknown type. O(nodes × the depth of the class hierarchy).

mod aliases;
mod lattice;
mod nodes;

use aliases::Aliases;
use smallvec::SmallVec;
use tare::ir::{Block, Cfg, Cond, Dominators, Graph, Module, Node, Op, RefType, SideTable};
use tare::pass::lookup::Lookups;
use tare::{Context, Pass, Remarks};

pub struct Types;

impl Pass for Types {
    fn name(&self) -> &'static str {
        "types"
    }

    fn description(&self) -> &'static str {
        "drops casts and null checks that types decide, folds reads of constant fields"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let cfg = Cfg::new(graph);
        let dominators = Dominators::new(&cfg);
        let nodes = graph.nodes_by_block(dominators.preorder());
        let mut walk = Walk {
            module: context.module(),
            lookups: Lookups::new(context, graph.function()),
            types: SideTable::new(graph.node_count(), None),
            aliases: Aliases::new(graph.node_count()),
            ways_out: SideTable::new(graph.block_count(), WaysOut::Unvisited),
            graph,
            remarks,
        };
        for (&block, nodes) in dominators.preorder().iter().zip(nodes) {
            walk.aliases.enter(block, &dominators);
            if walk.enter(block, &cfg, &dominators) {
                (0..nodes.len()).for_each(|at| walk.visit(nodes[at], &nodes[at + 1..]));
                walk.leave(block);
            }
        }
        walk.aliases.place(walk.graph);
        for &block in cfg.order() {
            if let WaysOut::One(index) = walk.ways_out[block] {
                walk.graph.fold_branch(block, index as usize);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum WaysOut {
    Unvisited,
    None,
    One(u32),
    All,
}

struct Walk<'a> {
    graph: &'a mut Graph,
    module: &'a Module,
    lookups: Lookups<'a>,
    types: SideTable<Node, Option<RefType>>,
    aliases: Aliases,
    ways_out: SideTable<Block, WaysOut>,
    remarks: &'a mut Remarks,
}

impl Walk<'_> {
    /// Infers the types of the block's parameters. Returns false if the block is unreachable.
    fn enter(&mut self, block: Block, cfg: &Cfg, dominators: &Dominators) -> bool {
        if block == Graph::ENTRY {
            self.declare_params();
            return true;
        }
        let is_live = |&(source, index): &(Block, u32)| {
            [WaysOut::Unvisited, WaysOut::All, WaysOut::One(index)].contains(&self.ways_out[source])
        };
        let live: SmallVec<[_; 4]> = cfg.incoming(block).iter().copied().filter(is_live).collect();
        if live.iter().all(|&(source, _)| dominators.dominates(block, source)) {
            self.ways_out[block] = WaysOut::None;
            return false;
        }
        let is_settled =
            live.iter().all(|&(source, _)| self.ways_out[source] != WaysOut::Unvisited);
        let params = SmallVec::<[Node; 8]>::from_slice(self.graph.params(block));
        match live[..] {
            [(source, index)] if is_settled => {
                let edge = self.graph.edges(source)[index as usize];
                for (at, &param) in params.iter().enumerate() {
                    self.graph.replace(param, self.graph.arg(edge, at));
                }
                self.graph.retain_params(block, cfg.incoming(block), &vec![false; params.len()]);
                if self.ways_out[source] == WaysOut::All
                    && self.graph.op(self.graph.terminator(source)) == Op::Branch
                {
                    self.learn(
                        self.graph.input(self.graph.terminator(source), 0),
                        index == 0,
                        block,
                    );
                }
            }
            _ if is_settled => {
                for (at, &param) in params
                    .iter()
                    .enumerate()
                    .filter(|(_, param)| self.graph.ty(**param).is_reference())
                {
                    let args = live.iter().map(|&(source, index)| {
                        self.graph.arg(self.graph.edges(source)[index as usize], at)
                    });
                    self.types[param] = args
                        .map(|arg| self.type_of(arg))
                        .reduce(|a, b| lattice::join(self.module, a, b));
                }
            }
            _ => {}
        }
        true
    }

    /// Gives the function's parameters their declared types. Once this graph is inlined, an
    /// argument may be null on a path that does not make the call, so non-nullness is recorded on
    /// an alias instead.
    fn declare_params(&mut self) {
        let signature = self.module.functions[self.graph.function()].signature;
        for (index, &param) in
            self.graph.params(Graph::ENTRY).iter().enumerate().filter(|_| !self.graph.is_osr())
        {
            if let Some(declared) =
                self.module.declared(signature, index).map(|ty| lattice::sharpen(self.module, ty))
            {
                self.types[param] = Some(declared.with_null(true));
                if !declared.is_nullable() {
                    self.aliases.promise(param, param, declared, Graph::ENTRY);
                }
            }
        }
    }

    /// Reads a condition as a type test. Returns the reference, the type, and the value that the
    /// condition has when the reference is of that type.
    fn test_of(&self, condition: Node) -> Option<(Node, RefType, bool)> {
        let graph = &*self.graph;
        match graph.op(condition) {
            Op::Test(target) => Some((graph.input(condition, 0), target, true)),

            Op::Compare(cond @ (Cond::Eq | Cond::Ne))
                if graph.bits(graph.input(condition, 1)) == Some(0) =>
            {
                let value = graph.input(condition, 0);
                match graph.op(value) {
                    _ if graph.ty(value).is_reference() => Some((
                        value,
                        lattice::unknown(graph.ty(value)).non_null(),
                        cond == Cond::Ne,
                    )),
                    Op::Test(target) => Some((graph.input(value, 0), target, cond == Cond::Ne)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn learn(&mut self, condition: Node, holds: bool, block: Block) {
        if let Some((reference, target, _)) = self.test_of(condition).filter(|test| test.2 == holds)
        {
            let known = self.best_type(reference);
            let proven = lattice::meet(self.module, known, target);
            if proven != known {
                self.aliases.promise(self.graph.identity(reference), reference, proven, block);
            }
        }
    }

    fn leave(&mut self, block: Block) {
        let (end, count) = (self.graph.terminator(block), self.graph.edges(block).len());
        let decided = (self.graph.op(end) == Op::Branch).then(|| self.decide(end)).flatten();
        self.ways_out[block] = decided.map_or(WaysOut::All, |holds| WaysOut::One((!holds).into()));
        for edge in
            (0..count).map(|index| self.graph.edges(block)[index]).collect::<SmallVec<[_; 2]>>()
        {
            for index in 0..self.graph.params(edge.target()).len() {
                let arg = self.graph.arg(edge, index);
                // A loop that passes its own parameter on must still be seen to.
                if self.graph.ty(arg).is_reference()
                    && self.ways_out[edge.target()] == WaysOut::Unvisited
                {
                    let best = self.best(arg);
                    self.graph.set_arg(edge, index, best);
                }
            }
        }
    }

    fn decide(&mut self, branch: Node) -> Option<bool> {
        let condition = self.graph.input(branch, 0);
        if let Some(bits) = self.graph.bits(condition) {
            return Some(bits != 0);
        }
        let (reference, target, if_passed) = self.test_of(condition)?;
        let known = self.best_type(reference);
        let holds = lattice::passes(self.module, known, target)? == if_passed;
        self.remarks.applied(self.graph, branch, || {
            format!("this test is always {holds}: it is of {}", self.module.describe_type(known))
        });
        Some(holds)
    }

    fn type_of(&self, node: Node) -> RefType {
        let ty = self.graph.ty(node);
        match (self.types.get(node).copied().flatten(), self.graph.op(node)) {
            (_, Op::Const) => lattice::null(ty),
            (Some(known), _) | (_, Op::Refine(known)) => known,
            (_, Op::Static(object)) => RefType::exact(self.module.statics[object].class),
            (_, op) => lattice::unknown(ty).with_null(!op.is_never_null()),
        }
    }

    /// The most precise type of a reference at this point, taking dominating aliases into account.
    fn best_type(&self, reference: Node) -> RefType {
        let own = self.type_of(reference);
        self.aliases
            .type_of(self.graph.identity(reference))
            .filter(|&best| self.module.is_within(best, own))
            .unwrap_or(own)
    }

    /// The reference itself, or the alias of it that has its [`best_type`](Self::best_type).
    fn best(&mut self, reference: Node) -> Node {
        if self.best_type(reference) == self.type_of(reference) {
            return reference;
        }
        self.aliases.node_of(self.graph.identity(reference), self.graph)
    }
}
