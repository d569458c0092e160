//! Simplifications of array lengths, type tests and null checks whose input is an allocation or a
//! literal.

use super::Rules;
use super::Simpler::{self, Constant, Same};
use tare::ir::{Node, Op};

impl Rules<'_> {
    pub(super) fn object(&mut self, node: Node) -> Option<Simpler> {
        let object = self.graph.input(node, 0);
        match (self.graph.op(node), self.graph.op(object)) {
            (Op::ArrayLen, Op::NewArray(_)) => Some(Same(self.graph.input(object, 0))),
            (Op::ArrayLen, Op::Text(text)) => Some(Constant(self.module.texts[text].len() as i128)),
            (Op::Test(target), Op::New(class) | Op::NewArray(class)) => {
                Some(Constant(self.module.is_instance(class, target)?.into()))
            }
            (Op::Unwrap, _) if self.graph.op(object).is_never_null() => Some(Same(object)),
            _ => None,
        }
    }
}
