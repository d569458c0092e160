//! The text format: assembling it, and keeping where each instruction was written.

use tare_ir::{EntityRef, FuncId, SecondaryMap};
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::parser::{ParseBuffer, parse};

/// For each function, the offset in the text of each instruction, and last of the function itself.
pub(super) type Spans = SecondaryMap<FuncId, Vec<u32>>;

pub(super) fn assemble(source: &str) -> Result<(Vec<u8>, Spans), wast::Error> {
    let mut lexer = wast::lexer::Lexer::new(source);
    lexer.allow_confusing_unicode(true);
    let mut buffer = ParseBuffer::new_with_lexer(lexer)?;
    buffer.track_instr_spans(true);
    let mut wat: wast::Wat = parse(&buffer).map_err(|error| {
        if !error.message().contains("parsing components") {
            return error;
        }
        let cause = "this is a component; the `component-model` proposal is not supported";
        wast::Error::new(error.span(), cause.into())
    })?;
    let bytes = wat.encode()?;

    let mut spans = Spans::new();
    if let wast::Wat::Module(wast::core::Module { kind: ModuleKind::Text(fields), .. }) = &wat {
        let inline = fields.iter().filter_map(|field| {
            let ModuleField::Func(function) = field else { return None };
            let FuncKind::Inline { expression, .. } = &function.kind else { return None };
            let spans = expression.instr_spans.iter().flatten().chain([&function.span]);
            Some(spans.map(|span| span.offset() as u32).collect())
        });
        for (index, offsets) in (super::declarations::imported_functions(&bytes)..).zip(inline) {
            spans[FuncId::new(index)] = offsets;
        }
    }
    Ok((bytes, spans))
}
