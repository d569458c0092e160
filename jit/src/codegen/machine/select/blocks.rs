//! Blocks, their parameters and their exits, and which nodes are live.

use super::addresses::Address;
use super::*;
use crate::codegen::low::Start;
use crate::codegen::x86::RAX;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use tare_ir::IntOp;

impl Selector<'_> {
    /// Makes a block for each one, with its edges, and gives the order of their numbers. That is a
    /// reverse postorder in which a block's likeliest successor comes first, since the allocator lets
    /// the earlier paths decide.
    pub(super) fn declare_blocks(&mut self) -> Vec<low::Block> {
        let low = self.low;
        let (mut order, mut is_seen) =
            (Vec::with_capacity(low.blocks.len()), SideTable::new(low.blocks.len(), false));
        // An entry without a share stands for finishing its block.
        let mut stack = vec![(low::Function::ENTRY, Some(1.0))];
        while let Some((block, share)) = stack.pop() {
            if share.is_none() {
                order.push(block);
            } else if !std::mem::replace(&mut is_seen[block], true) {
                stack.push((block, None));
                let start = stack.len();
                stack
                    .extend(low.edges_of(block).iter().map(|edge| (edge.target, Some(edge.share))));
                stack[start..].sort_by(|a, b| b.1.unwrap_or(0f32).total_cmp(&a.1.unwrap_or(0.0)));
            }
        }
        order.reverse();
        self.function.blocks.reserve_exact(order.len() + order.len() / 4);
        for &block in &order {
            let data = &low.blocks[block];
            let (frequency, exit_pos) = (data.frequency.max(1e-20), data.exit_pos);
            self.blocks[block] = self.function.blocks.push(BlockData {
                frequency,
                exit_pos,
                ..BlockData::default()
            });
        }
        for (source, &block) in self.function.blocks.keys().zip(&order) {
            for (edge, index) in low.edges_of(block).iter().zip(0..) {
                let (target, data) = (self.blocks[edge.target], &mut self.function.blocks[source]);
                let frequency = data.frequency * edge.share.max(1e-9);
                data.edges.push(Edge { target, args: SmallVec::new(), frequency });
                self.function.blocks[target].incoming.push((source, index));
            }
        }
        let placed = |is_cold| {
            let blocks = low.order.iter().filter(|&&block| is_seen[block]);
            blocks.filter(move |&&block| low.blocks[block].is_cold == is_cold)
        };
        self.function.order =
            placed(false).chain(placed(true)).map(|&it| self.blocks[it]).collect();
        order
    }

    /// Counts the uses by live nodes. Starting from the effects finds dead cycles of parameters too.
    pub(super) fn count_uses(&mut self, order: &[low::Block]) {
        let (low, mut work) = (self.low, Vec::new());
        for &block in order {
            match low.blocks[block].exit {
                low::Exit::Branch(value) | low::Exit::Switch(value, _) => {
                    self.count(value, &mut work)
                }
                low::Exit::Try(call) | low::Exit::TailCall(call) => {
                    self.count_call(call, &mut work)
                }
                low::Exit::Return(results) => {
                    low.list(results).iter().for_each(|&result| self.count(result, &mut work));
                }
                low::Exit::Jump | low::Exit::Trap(_) => {}
            }
            for value in low.nodes_of(block) {
                let node = &low.nodes[value];
                match node.op {
                    Op::Call(call) => self.count_call(call, &mut work),
                    Op::Int(IntOp::Add) => self.notes[value].home = self.blocks[block],
                    op if op.has_effect() => self.count_inputs(node, &mut work),
                    _ => {}
                }
            }
        }
        while let Some(value) = work.pop() {
            let node = &low.nodes[value];
            let Op::Param(block, index) = node.op else {
                self.count_inputs(node, &mut work);
                continue;
            };
            for way in 0..self.function.blocks[self.blocks[block]].incoming.len() {
                let (source, edge) = self.function.blocks[self.blocks[block]].incoming[way];
                let args = low.edges_of(order[source.index()])[edge as usize].args;
                self.count(low.list(args)[index as usize], &mut work);
            }
        }
    }

    #[inline]
    fn count_inputs(&mut self, node: &low::Node, work: &mut Vec<low::Value>) {
        node.inputs().iter().for_each(|&input| self.count(input, work));
        let (first, second) = node.pair();
        let is_offset = match node.op {
            Op::Load(_) | Op::Store(_) => true,
            op => op == Op::Int(IntOp::Add) && self.immediate(second).is_some(),
        };
        if is_offset {
            let first = self.resolve(first);
            self.notes[first].offset_uses = self.notes[first].offset_uses.saturating_add(1);
        }
    }

    /// Counts one use. At a node's first, it joins the `work` of those whose inputs are yet to count.
    #[inline]
    fn count(&mut self, value: low::Value, work: &mut Vec<low::Value>) {
        let value = self.resolve(value);
        let (uses, op) = (&mut self.notes[value].uses, self.low.nodes[value].op);
        if *uses == 0 && !matches!(op, Op::Const(_)) && !op.has_effect() {
            work.push(value);
        }
        *uses = uses.saturating_add(1);
    }

    fn count_call(&mut self, call: low::CallId, work: &mut Vec<low::Value>) {
        let low::Call { callee, args, .. } = self.low.calls[call];
        if let low::Callee::At(code) = callee {
            self.count(code, work);
        }
        self.low.list(args).iter().for_each(|&arg| self.count(arg, work));
    }

    pub(super) fn declare_params(&mut self, order: &[low::Block]) {
        for &block in &order[1..] {
            let (home, params) = (self.blocks[block], self.low.list(self.low.blocks[block].params));
            for &param in params {
                if self.notes[param].uses > 0 {
                    let value = self.value(param);
                    let params = &mut self.function.blocks[home].params;
                    let data = &mut self.function.values[value];
                    (data.home, data.origin) = (home, Origin::Param(params.len() as u32));
                    params.push(value);
                }
            }
        }
    }

    pub(super) fn block(&mut self, block: low::Block) {
        let (low, data, start) = (self.low, &self.low.blocks[block], self.function.insts.len());
        (self.block, self.nodes) = (self.blocks[block], data.nodes.clone());
        self.preheader = data.preheader.map(|preheader| self.blocks[preheader]);
        (self.at, self.pos) = (data.nodes.end, data.exit_pos);
        // An argument is asked for before the exit can think it private.
        self.pass_arguments(block);
        self.in_reverse(|this| this.function.blocks[this.block].exit = this.exit(&data.exit));
        for value in low.nodes_of(block).rev() {
            let (node, note) = (&low.nodes[value], self.notes[value]);
            if note.value.is_some() || node.op.has_effect() && !note.is_folded {
                (self.at, self.pos) = (value.as_u32(), node.pos);
                self.in_reverse(|this| this.node(value, node));
            }
        }
        self.in_reverse(|this| match data.start {
            Start::Edges if block == low::Function::ENTRY => this.enter(),
            Start::Edges => {}
            Start::Returned(call) => this.receive_from_memory(call),
            Start::Caught(exception) => {
                let exception = this.value(exception);
                this.inst(Opcode::Caught, true).fixed(Role::Def, &[(exception, RAX)]);
            }
        });
        self.function.blocks[self.block].insts = start..self.function.insts.len();
    }

    fn pass_arguments(&mut self, block: low::Block) {
        let low = self.low;
        for (index, edge) in low.edges_of(block).iter().enumerate() {
            for (&param, &arg) in
                low.list(low.blocks[edge.target].params).iter().zip(low.list(edge.args))
            {
                if self.notes[param].uses > 0 {
                    let arg = self.passed(arg);
                    self.function.blocks[self.block].edges[index].args.push(arg);
                }
            }
        }
    }

    fn exit(&mut self, exit: &low::Exit) -> Exit {
        match *exit {
            low::Exit::Jump => return Exit::Jump,
            low::Exit::Branch(condition) => return Exit::Branch(self.condition(condition)),
            low::Exit::Switch(index, ref cases) => {
                let (index, table, block) = (self.value(index), self.temporary(false), self.block);
                self.inst(Opcode::Table, true)
                    .immediate(block.index() as i32)
                    .def(table, Field::Reg);
                let memory = Memory { area: Area::Absolute, shift: 3, offset: 0 };
                let entry = Address { base: Some(table), index: Some(index), memory };
                self.inst(Opcode::JumpThroughTable, false).address(entry);
                return Exit::Switch(cases.clone());
            }
            low::Exit::Try(call) => {
                self.call(call, true);
                return Exit::Try;
            }
            low::Exit::TailCall(call) => self.tail_call(call),
            low::Exit::Return(results) => self.leave(results),
            low::Exit::Trap(kind) => _ = self.inst(Opcode::Trap, false).trap(Some(kind)),
        }
        Exit::End
    }

    pub(super) fn finish(self) -> Function {
        let (count, mut function) = (self.function.insts.len(), self.function);
        function.insts.reverse();
        for block in function.blocks.keys() {
            let insts = &mut function.blocks[block].insts;
            *insts = count - insts.end..count - insts.start;
            let insts = insts.clone();
            function.note_definitions(block, insts);
        }
        function
    }
}
