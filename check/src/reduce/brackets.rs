//! Edits of `.tare` source and of WebAssembly text.
//!
//! The text is not parsed. It is split into tokens, and matching brackets make a tree of them. Each
//! round deletes or simplifies the items at one depth of that tree, starting with the outermost, as
//! hierarchical delta debugging does. Many edits give an invalid program, which the search discards
//! because it does not load.

use super::Round;
use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

static TARE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"//[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|\w+|[-+*/%<>=!&|^.:]+|\S"#)
});
static WAT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#";;[^\n]*|\(;[^;]*;\)|\$?"(?:[^"\\]|\\.)*"|[^\s()]+|\S"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Prints a binary or text module as text, with folded expressions and a name for every item.
pub(super) fn folded(bytes: &[u8]) -> Option<String> {
    let (binary, mut text) = (wat::parse_bytes(bytes).ok()?, String::new());
    let mut printer = wasmprinter::Config::new();
    printer.fold_instructions(true).name_unnamed(true).indent_text(" ");
    printer.print(&binary, &mut wasmprinter::PrintFmtWrite(&mut text)).ok()?;
    Some(text)
}

/// A node of the bracket tree: a token, or a pair of brackets with the items between them.
#[derive(Default)]
struct Item {
    range: Range<usize>,
    inside: Vec<usize>,
}

/// Builds the tree. Gives all the items, of which the first is the whole text, and for each depth
/// the indices of the bracketed ones.
fn items(text: &str, words: &Regex) -> (Vec<Item>, Vec<Vec<usize>>) {
    let (mut items, mut open, mut levels) =
        (vec![Item { range: 0..text.len(), inside: vec![] }], vec![0], vec![vec![0]]);
    for word in words.find_iter(text) {
        let (parent, index) = (open[open.len() - 1], items.len());
        if [")", "]", "}"].contains(&word.as_str()) && open.len() > 1 {
            items[parent].range.end = word.end();
            open.pop();
            continue;
        }
        items[parent].inside.push(index);
        items.push(Item { range: word.range(), inside: vec![] });
        if ["(", "[", "{"].contains(&word.as_str()) {
            levels.resize(levels.len().max(open.len() + 1), vec![]);
            levels[open.len()].push(index);
            open.push(index);
        }
    }
    (items, levels)
}

const KINDS: usize = 7;

pub(super) fn round(text: &str, is_wasm: bool, index: usize) -> Option<Round> {
    let (items, levels) = items(text, if is_wasm { &WAT } else { &TARE });
    let (tree, kind) = (Tree { text, items: &items }, index % KINDS);
    let edits = levels.get(index / KINDS)?.iter().flat_map(|&parent| {
        let inside = &items[parent].inside;
        if is_wasm { tree.wasm_edits(inside, kind) } else { tree.tare_edits(inside, kind) }
    });
    Some(Round::of_ranges(text, edits.collect()))
}

type Edit = (Range<usize>, String);

struct Tree<'a> {
    text: &'a str,
    items: &'a [Item],
}

impl Tree<'_> {
    fn spelling(&self, item: usize) -> &str {
        &self.text[self.items[item].range.clone()]
    }

    /// The first word in brackets.
    fn head(&self, item: usize) -> &str {
        self.items[item].inside.first().map_or("", |&first| self.spelling(first))
    }

    fn span(&self, run: &[usize]) -> Option<Range<usize>> {
        Some(self.items[*run.first()?].range.start..self.items[*run.last()?].range.end)
    }

    /// The edit that deletes these items, with the white space before them where that is safe.
    fn deletion(&self, run: &[usize]) -> Option<Edit> {
        let Range { start, end } = self.span(run)?;
        let is_between_words = self.text[end..].starts_with(char::is_alphanumeric);
        Some((
            if is_between_words { start } else { self.text[..start].trim_end().len() }..end,
            String::new(),
        ))
    }

    fn wasm_edits(&self, siblings: &[usize], kind: usize) -> Vec<Edit> {
        let is_heading = |&item: &usize| {
            ["", "type", "param", "result", "export", "import", "@name"].contains(&self.head(item))
        };
        let edit = |&item: &usize| {
            let (Item { range, inside }, head) = (&self.items[item], self.head(item));
            let operands: Vec<_> =
                inside.iter().copied().filter(|item| !is_heading(item)).collect();
            let becomes = |new: &str| {
                (!is_heading(&item) && head != "func").then(|| (range.clone(), new.into()))
            };
            match kind {
                0 if head == "func" => Some((
                    self.span(&inside[inside.iter().position(|item| !is_heading(item))?..])?,
                    "(unreachable)".into(),
                )),
                1 if !inside.is_empty()
                    || [";;", "(;"].iter().any(|it| self.spelling(item).starts_with(it)) =>
                {
                    self.deletion(&[item])
                }
                2 => becomes("(unreachable)"),
                3 => becomes(&format!(
                    "({}.const 0)",
                    ["i64", "f32", "f64"]
                        .into_iter()
                        .find(|ty| head.starts_with(ty))
                        .unwrap_or("i32")
                )),
                4 => becomes(&self.text[self.span(&operands)?]),
                5 => becomes(self.spelling(*operands.first()?)),
                6 => becomes(self.spelling(*operands.last()?)),
                _ => None,
            }
        };
        siblings.iter().filter_map(edit).collect()
    }

    fn tare_edits(&self, siblings: &[usize], kind: usize) -> Vec<Edit> {
        let is_block = |item: usize| self.spelling(item).starts_with('{');
        let goes_on = |&last: &usize, &next: &usize| match self.spelling(last) {
            ";" | "," => false,
            word if word.starts_with("//") => false,
            _ => !is_block(last) || ["else", ";", ",", "."].contains(&self.spelling(next)),
        };
        let statements = siblings.chunk_by(goes_on);
        let content =
            |item: usize| self.span(&self.items[item].inside).map_or("", |range| &self.text[range]);
        let in_parentheses = siblings.iter().filter(|&&item| self.spelling(item).starts_with('('));
        match kind {
            0 => statements.filter_map(|run| self.deletion(run)).collect(),
            // Replaces an `if` or a loop by its body.
            1 => statements
                .filter_map(|run| {
                    Some((
                        self.span(run)?,
                        content(*run.iter().find(|&&item| is_block(item))?)
                            .trim_end_matches(';')
                            .to_string()
                            + ";",
                    ))
                })
                .collect(),
            2 => statements
                .filter_map(|run| {
                    let value =
                        &run[run.iter().position(|&item| self.spelling(item) == "=")? + 1..];
                    Some((self.span(value.split_last()?.1)?, "1".into()))
                })
                .collect(),
            3 => {
                in_parentheses.map(|&item| (self.items[item].range.clone(), "(1)".into())).collect()
            }
            4 => in_parentheses
                .map(|&item| (self.items[item].range.clone(), content(item).into()))
                .collect(),
            // Deletes pairs of tokens, to drop an operator with its operand. One round starts at
            // even positions and the next at odd ones.
            _ => siblings
                .get(kind % 2..)
                .unwrap_or_default()
                .chunks(2)
                .filter_map(|pair| self.deletion(pair))
                .collect(),
        }
    }
}
