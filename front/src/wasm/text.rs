//! The text format: assembling it, and keeping where each instruction was written.

use super::Unfolded;
use tare_ir::{EntityRef, FuncId, SecondaryMap};
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::parser::{ParseBuffer, parse};
use wast::token::Span;

/// For each function, the offset in the text of each instruction, and last of the function itself.
pub(super) type Spans = SecondaryMap<FuncId, Vec<u32>>;

pub(super) fn assemble(source: &str) -> Result<(Vec<u8>, Spans), wast::Error> {
    let unfolded = Unfolded::new(source);
    let moved = |error: wast::Error| {
        wast::Error::new(
            Span::from_offset(unfolded.original(error.span().offset())),
            error.message(),
        )
    };
    assemble_flat(&unfolded).map_err(moved)
}

fn assemble_flat(source: &Unfolded) -> Result<(Vec<u8>, Spans), wast::Error> {
    let mut lexer = wast::lexer::Lexer::new(source.text());
    lexer.allow_confusing_unicode(true);
    let mut buffer = ParseBuffer::new_with_lexer(lexer)?;
    buffer.track_instr_spans(true);
    let mut wat: wast::Wat = parse(&buffer)?;
    let bytes = wat.encode()?;

    let mut spans = Spans::new();
    if let wast::Wat::Module(wast::core::Module { kind: ModuleKind::Text(fields), .. }) = &wat {
        let inline = fields.iter().filter_map(|field| {
            let ModuleField::Func(function) = field else { return None };
            let FuncKind::Inline { expression, .. } = &function.kind else { return None };
            let spans = expression.instr_spans.iter().flatten().chain([&function.span]);
            Some(spans.map(|span| source.original(span.offset()) as u32).collect())
        });
        for (index, offsets) in (super::declarations::imported_functions(&bytes)..).zip(inline) {
            spans[FuncId::new(index)] = offsets;
        }
    }
    Ok((bytes, spans))
}
