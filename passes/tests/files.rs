//! The file tests. `files/PASS/NAME.ir` holds a module, then `; expected`, then its functions after
//! that pass. `TARE_BLESS=1` writes the second part. Comments in the first part can say:
//!
//! - `; passes: a,b` to run these rather than the folder's pass;
//! - `; inline: always` to choose a policy;
//! - `; not idempotent: WHY` if a second run may change the graph again.

use std::path::Path;
use std::sync::Arc;
use tare_ir::text::{Listing, Naming};
use tare_ir::{Graph, Module};
use tare_passes::{Context, Options, Registry, Remarks};

const SEPARATOR: &str = "; expected\n";

#[test]
fn every_pass_turns_its_files_into_what_they_expect() {
    let mut failures = Vec::new();
    for pass in Registry::default().passes() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(pass.name());
        let files: Vec<_> =
            folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        if files.is_empty() {
            failures.push(format!("{} has no file tests", pass.name()));
        }
        for file in files {
            failures.extend(
                check(pass.name(), &file)
                    .err()
                    .map(|problem| format!("{}: {problem}", file.display())),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn check(pass: &str, file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let text = std::fs::read_to_string(file)?;
    let (input, expected) = text.split_once(SEPARATOR).unwrap_or((&text, ""));
    let setting =
        |name: &str| input.lines().find_map(|line| line.strip_prefix(&format!("; {name}: ")));
    let passes: Vec<String> =
        setting("passes").unwrap_or(pass).split(',').map(String::from).collect();
    let steps = 0..passes.len();
    let mut options = Options::default();
    (options.passes, options.verify) = (Some(passes), true);
    options.inline = setting("inline").unwrap_or("heuristic").parse()?;
    let module = Arc::new(tare_ir::text::parse("input", input)?);
    let context = Context::new(module.clone(), &Registry::default(), &options)?;

    let mut actual = String::new();
    for function in module.defined_functions() {
        let (mut graph, mut remarks) = (context.build(function), Remarks::off());
        context.run_steps(&mut graph, steps.clone(), &mut remarks, &mut ())?;
        let once = show(&module, &graph);
        graph.unschedule();
        context.run_steps(&mut graph, steps.clone(), &mut remarks, &mut ())?;
        if setting("not idempotent").is_none() && show(&module, &graph) != once {
            return Err(
                format!("a second run turned\n{once}into\n{}", show(&module, &graph)).into()
            );
        }
        actual += &once;
    }
    // The expected part is a comment, so that the file stays a module that `tare compile` reads.
    let actual: String = actual.lines().map(|line| format!("; {line}\n")).collect();
    if actual == expected {
        return Ok(());
    }
    if std::env::var_os("TARE_BLESS").is_some() {
        return Ok(std::fs::write(file, format!("{}\n\n{SEPARATOR}{actual}", input.trim_end()))?);
    }
    Err(format!("expected\n{expected}but got\n{actual}(TARE_BLESS=1 accepts this)").into())
}

fn show(module: &Module, graph: &Graph) -> String {
    format!(
        "${}\n{}",
        module.functions[graph.function()].name,
        Listing::new(module, graph, Naming::Sequential)
    )
}
