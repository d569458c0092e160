//! Reading versions 1 and 2 of the text form, by rewriting them as version 3.
//!
//! Version 2 only added to version 1. Version 3 merged the operations that had two spellings, gave
//! every array a class, and states the kind of input. No old word has a new meaning, so a file
//! without a version line may use the words of any version.
//!
//! Version 3 also numbers the places of a pass in pipeline order, as in `gvn#2`. Before, the places
//! that the first release had came first, which gave three passes other labels. Benchmark results of
//! format 1 have those labels too.

use super::DumpOption;
use super::lex::{Line, Parsed, lines};
use crate::{Module, Storage};
use rustc_hash::FxHashMap;
use std::fmt::Write;

const RENAMED: [(&str, &str); 8] = [
    ("load_from", "load"),
    ("store_to", "store"),
    ("memory.size_of", "memory.size"),
    ("memory.grow_of", "memory.grow"),
    ("memory.copy_between", "memory.copy"),
    ("memory.fill_in", "memory.fill"),
    ("memory.init_in", "memory.init"),
    ("array.new_of", "array.new"),
];

/// The same file in version 3. Each line keeps its number, and new declarations come last.
pub(super) fn text(old: &str) -> Parsed<String> {
    let lines = &lines(old)?;
    let count = |first| lines.iter().filter(|line| line.peek() == Some(first)).count();
    let (classes, mut arrays, tested) = (count("class"), Vec::new(), tested_classes(lines));
    let (mut new, mut copied, mut block) = (String::new(), 0, 0);
    for (index, line) in lines.iter().enumerate() {
        let mut replace = |at: usize, with: &str| {
            let (offset, word) = line.rest()[at];
            new.extend([&old[copied..offset], with]);
            copied = offset + word.len();
        };
        let words: Vec<_> = line.rest().iter().map(|&(_, word)| word).collect();
        match words[..] {
            [.., ":"] => block = index,
            ["managed"] => replace(0, ""),
            ["export", _, "memory"] => replace(2, "memory0"),
            [_, ":", _, "=", "is", class, ..] => {
                replace(4, "test");
                replace(5, &format!("exact.{class}"));
            }
            [_, ":", ty, "=", "narrow", input, ..] => match (tested.get(&block), ty) {
                (Some(&(object, class)), _) if object == input => {
                    replace(4, &format!("refine exact.{class}"))
                }
                (_, "funcref") => replace(4, "refine func"),
                (_, "externref") => replace(4, "refine extern"),
                _ => replace(4, "refine any"),
            },
            [_, ":", _, "=", "array.new", storage, ..] => {
                let Some(storage) = Storage::from_name(storage) else { continue };
                if !arrays.contains(&storage) {
                    arrays.push(storage);
                }
                let index = arrays.iter().take_while(|&&known| known != storage).count();
                replace(5, &format!("class{}", classes + index));
            }
            _ => {
                // The operation follows `%name: type =`, if the node has a value.
                let at = if words.get(3) == Some(&"=") { 4 } else { 0 };
                let renamed = RENAMED.iter().find(|(old, _)| words.get(at) == Some(old));
                renamed.inspect(|(_, new)| replace(at, new));
            }
        }
    }
    new.extend([&old[copied..], "\n"]);
    for (class, storage) in (classes..).zip(&arrays) {
        let (name, member) = (storage.name(), crate::RefType::all_of(storage.ty()));
        let member = member.map_or("number".into(), |ty| ty.to_string());
        _ = writeln!(
            new,
            "class class{class} \"[{name}]\"\ntype class{class} array {name}, mut {member}"
        );
    }
    if count("input") == 0 {
        let is_tag =
            |line: &&Line| line.peek() == Some("type") && line.word_at(2) == Some("exception");
        let has_objects = classes + arrays.len() > lines.iter().filter(is_tag).count();
        let kind = match (count("managed") > 0, has_objects) {
            (true, true) => "gc",
            (true, false) => "linear",
            (false, false) if count("memory") > 0 => "linear",
            (false, _) => "tare",
        };
        _ = writeln!(new, "input {kind}");
    }
    Ok(new)
}

/// A `narrow` also stood for the `is` test that led to its block. For the line of each block that such
/// a test leads to, and nothing else does, this gives the names of the object and of the class.
fn tested_classes<'a>(lines: &[Line<'a>]) -> FxHashMap<usize, (&'a str, &'a str)> {
    let mut tested = FxHashMap::default();
    let mut start = 0;
    for function in lines.split_inclusive(|line| line.peek() == Some("}")) {
        let (mut tests, mut labels) = (FxHashMap::default(), FxHashMap::default());
        for (index, line) in (start..).zip(function) {
            if line.last() == Some(":") {
                labels.insert(line.peek(), index);
            } else if let [Some("is"), Some(class), Some(object)] =
                [4, 5, 6].map(|at| line.word_at(at))
            {
                tests.insert(line.peek(), (object, class));
            }
        }
        // A block's name stands once as its label, and once for each edge to it.
        let mut mentions = FxHashMap::<_, usize>::default();
        for &(_, word) in function.iter().flat_map(Line::rest) {
            *mentions.entry(word).or_default() += 1;
        }
        let branches = function.iter().filter(|line| line.peek() == Some("branch"));
        tested.extend(branches.filter_map(|line| {
            let target = line.word_at(3).filter(|target| mentions[target] == 2);
            Some((*labels.get(&target)?, *tests.get(&line.word_at(1))?))
        }));
        start += function.len();
    }
    tested
}

/// Renames the steps in a dump of version 1 or 2.
pub(super) fn steps(module: &mut Module, options: &mut [DumpOption]) {
    for label in module.functions.values_mut().filter_map(|it| it.resume_after.as_mut()) {
        *label = migrate_label(label).into();
    }
    for (_, value) in options.iter_mut().filter(|(name, _)| name == "pass-option") {
        if let Some((step, assignment)) = value.split_once('.') {
            *value = format!("{}.{assignment}", migrate_selector(step));
        }
    }
}

/// Today's label for the step that an old file calls `label`.
pub fn migrate_label(label: &str) -> &str {
    match label {
        "conditions#2" => "conditions",
        "conditions#3" => "conditions#2",
        "conditions" => "conditions#3",
        "devirtualize#3" => "devirtualize#2",
        "devirtualize#4" => "devirtualize#3",
        "devirtualize#2" => "devirtualize#4",
        "simplify-cfg#5" => "simplify-cfg#4",
        "simplify-cfg#6" => "simplify-cfg#5",
        "simplify-cfg#4" => "simplify-cfg#6",
        unchanged => unchanged,
    }
}

/// The same for a name as `--pass` and `--pass-option` take it. There, a bare name selects every
/// place of the pass, and `NAME#1` selects only the first.
pub fn migrate_selector(name: &str) -> String {
    if !name.contains('#') {
        return name.into();
    }
    let label = migrate_label(name.strip_suffix("#1").unwrap_or(name));
    if label.contains('#') { label.into() } else { format!("{label}#1") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_narrow_keeps_the_class_that_its_block_was_tested_for() {
        let old = "class class0 \"A\"
            function $f(ref) {
            entry(%x: ref):
              %is: i32 = is class0 %x
              branch %is, yes, no
            yes:
              %a: ref = narrow %x
              return
            no:
              %b: ref = narrow %x
              return
            }";
        let new = super::text(old).unwrap();
        for line in
            ["test exact.class0 %x", "%a: ref = refine exact.class0 %x", "%b: ref = refine any %x"]
        {
            assert!(new.contains(line), "{new}");
        }
        let merged = super::text(&old.replacen("%b: ref = narrow %x", "jump yes", 1)).unwrap();
        assert!(merged.contains("%a: ref = refine any %x"), "{merged}");
    }

    #[test]
    fn an_old_dump_resumes_at_the_same_step_with_the_same_options() {
        let text = r#"function $f() after "conditions" {
            entry:
              return
            }
            option "pass-option" "conditions#2.a=1"
            option "pass-option" "conditions.a=2""#;
        let (module, options) = crate::text::parse_dump("f.ir", text).unwrap();
        let function = module.functions.values().next().unwrap();
        assert_eq!(function.resume_after.as_deref(), Some("conditions#3"));
        assert_eq!([&options[0].1, &options[1].1], ["conditions#1.a=1", "conditions.a=2"]);
    }
}
