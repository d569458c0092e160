//! Sorts remarks into kinds, so that those of one rewrite can be counted together.

use tare_ir::Module;
use tare_passes::Remark;

/// Whether the remark is of a rewrite, and its text without what differs from one use to the next.
pub(super) fn kind(remark: &Remark, module: &Module) -> (bool, String) {
    let (is_applied, text) = match remark {
        Remark::Note(note) => (note.applied, note.text.clone()),
        Remark::Inline(decision) => (decision.inlined, decision.reason.to_string()),
    };
    let is_class = |word: &str| {
        word.starts_with('[') || module.classes.values().any(|class| class.name == word)
    };
    (is_applied, pattern(&text, is_class))
}

/// The text with `N` for each word that has a digit, other than a type, and `…` for each name.
fn pattern(text: &str, is_name: impl Fn(&str) -> bool) -> String {
    let word = |word: &str| {
        let bare = word.trim_start_matches('(').trim_end_matches([',', ':', ';', '.', ')']);
        let is_type = |part| {
            tare_ir::Type::from_name(part).is_some() || tare_ir::Shape::from_name(part).is_some()
        };
        match bare {
            _ if is_name(bare) && !bare.is_empty() => word.replacen(bare, "…", 1),
            _ if bare.contains(|it: char| it.is_ascii_digit()) && !bare.split('.').any(is_type) => {
                word.replacen(bare, "N", 1)
            }
            _ => word.into(),
        }
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => Vec::from_iter(part.split(' ').map(word)).join(" "),
        _ => "…".into(),
    };
    Vec::from_iter(text.split('`').enumerate().map(part)).join("`")
}

#[test]
fn remarks_that_differ_in_numbers_and_names_are_of_one_kind() {
    assert_eq!(
        pattern("the Box of `f1` is folded at 3:14 by -12 (0x1f), as an i32.add", |word| word
            == "Box"),
        "the … of `…` is folded at N by N (N), as an i32.add"
    );
}
