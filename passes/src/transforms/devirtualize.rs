//! Devirtualization: turns virtual and indirect calls whose target is certain into direct calls,
//! which can be inlined.
//!
//! A receiver is never null and always implements the trait, so a method with one implementer can
//! reach no other. A receiver's class is known if the receiver is an allocation, or a `Refine` that
//! `types` or `speculate` inserted. A table that is filled only by this module's active segments
//! never changes, so a constant index determines the function. A call that would trap is left
//! unchanged. O(nodes), plus a scan of the module's segments for each call with a constant index.

use smallvec::SmallVec;
use tare::ir::module::ConstOp;
use tare::ir::{
    Callee, ClassId, FuncId, Graph, HeapType, MethodId, Module, Node, Op, SigId, TableId,
};
use tare::{Context, Pass, Remarks};

pub struct Devirtualize;

impl Pass for Devirtualize {
    fn name(&self) -> &'static str {
        "devirtualize"
    }

    fn description(&self) -> &'static str {
        "makes calls direct where the class or the table's entry is known"
    }

    fn run(&self, graph: &mut Graph, context: &Context, remarks: &mut Remarks) {
        let module = &**context.module();
        for block in graph.reverse_postorder() {
            for index in 0..=graph.body(block).len() {
                let call = graph.node_at(block, index);
                let Op::Call(callee, mode) = graph.op(call) else { continue };
                let target = match callee {
                    Callee::Virtual(method) => {
                        implementer(module, method, class_of(graph, module, graph.input(call, 0)))
                    }
                    Callee::Indirect(table, signature) => {
                        let index = graph.inputs(call).next_back().and_then(|at| graph.bits(at));
                        entry(module, table, signature, index)
                    }
                    Callee::Ref(signature) => {
                        let reference = graph.inputs(call).next_back().map(|it| graph.identity(it));
                        match reference.map(|it| graph.op(it)) {
                            Some(Op::FuncRef(function))
                                if *module.signature(function) == module.signatures[signature] =>
                            {
                                Ok((function, "its reference is constant"))
                            }
                            _ => Err("its reference is not a constant"),
                        }
                    }
                    Callee::Direct(_) => continue,
                };
                match target {
                    Ok((function, why)) => {
                        let name = &module.functions[function].name;
                        remarks.applied(graph, call, || format!("this calls `{name}`: {why}"));
                        let mut inputs: SmallVec<[Node; 8]> = graph.inputs(call).collect();
                        inputs.truncate(inputs.len() - usize::from(callee.has_operand()));
                        graph.rewrite(call, Op::Call(Callee::Direct(function), mode), &inputs);
                        // It is no longer a guess that can miss.
                        let mut before = graph.body(block)[..index].iter().copied();
                        let previous = before.rfind(|&node| graph.op(node) != Op::Gone);
                        if let Some(miss) = previous.filter(|&node| graph.op(node) == Op::Miss) {
                            graph.remove(miss);
                        }
                    }
                    Err(why) => {
                        remarks.missed(graph, call, || format!("this call stays indirect: {why}"));
                    }
                }
            }
        }
    }
}

/// The function that a call reaches and how that is known, or why it is not.
type Target = Result<(FuncId, &'static str), &'static str>;

fn implementer(module: &Module, method: MethodId, class: Option<ClassId>) -> Target {
    match &module.methods[method].implementers[..] {
        &[(_, only)] => Ok((only, "the method has no other implementer")),
        all => all
            .iter()
            .find(|&&(implementer, _)| Some(implementer) == class)
            .map(|&(_, function)| (function, "the receiver's class is known"))
            .ok_or("the receiver may be of several classes"),
    }
}

fn entry(module: &Module, table: TableId, signature: SigId, index: Option<u128>) -> Target {
    let index = index.ok_or("its index is not a constant")?;
    if module.tables[table].written || module.tables[table].import.is_some() {
        return Err("its table may change");
    }
    let mut item = None;
    for segment in module.elements.values() {
        let Some((target, offset)) = &segment.target else { continue };
        // Through such a table, code can be reached though a later segment failed to load.
        if module.tables[*target].import.is_some() {
            return Err("the module's functions may run before its table is filled");
        }
        if *target == table {
            let &[ConstOp::Value(_, start)] = &offset[..] else {
                return Err("a segment's place in its table is known only when linking");
            };
            let within = index.checked_sub(start);
            item = within.and_then(|at| segment.items.get(at as usize)).or(item);
        }
    }
    match item.map(|item| &item[..]) {
        Some(&[ConstOp::Function(function)])
            if module.is_subtype(
                HeapType::Signature(module.functions[function].signature),
                HeapType::Signature(signature),
            ) =>
        {
            Ok((function, "its index is constant and its table never changes"))
        }
        _ => Err("that entry is not known to be a function of this signature"),
    }
}

/// The exact class of a reference, if its operation or that of a node that it aliases states one.
fn class_of(graph: &Graph, module: &Module, reference: Node) -> Option<ClassId> {
    let input = |&node: &Node| graph.op(node).is_alias().then(|| graph.input(node, 0));
    std::iter::successors(Some(reference), input)
        .take(8)
        .find_map(|node| graph.op(node).class_given(module))
}
