//! Chooses the function that a command line runs, and parses its arguments.

use super::output::Usage;
use anyhow::{Result, anyhow, bail};
use std::collections::HashSet;
use std::ffi::OsString;
use tare_ir::module::Item;
use tare_ir::{FuncId, Module};
use tare_runtime::Value;

/// The function to call and its arguments. Gives `None` if running the module's start function is
/// all there is to do.
pub fn entry(
    invoke: Option<&str>,
    module: &Module,
    args: &[OsString],
) -> Result<Option<(FuncId, Vec<Value>)>> {
    let choices = || {
        let exports = module
            .exports
            .iter()
            .filter(|(_, item)| matches!(item, Item::Function(_)))
            .map(|(name, _)| &**name);
        let names: Vec<_> = exports
            .chain(module.defined_functions().map(|id| module.functions[id].name.as_str()))
            .collect();
        let distinct =
            names.iter().enumerate().filter(|&(index, name)| !names[..index].contains(name));
        let shown: Vec<_> = distinct.map(|(_, name)| *name).take(9).collect();
        if shown.len() == 9 { shown[..8].join(", ") + ", ..." } else { shown.join(", ") }
    };
    let Some(name) = invoke else {
        // An unexported `main` or `_start` is not called if the start function may already have
        // called it.
        let has_run = |name| {
            module.export(name).is_none()
                && module.find_function(name).is_some_and(|id| start_reaches(module, id))
        };
        let names = ["_start", "main"].into_iter().filter(|name| !has_run(name));
        let mut mains = names.filter_map(|name| module.find_function(name));
        return match mains.find(|&main| module.signature(main).params().is_empty()) {
            None if module.start.is_none() => {
                if let Some(name) =
                    ["_start", "main"].iter().find(|name| module.find_function(name).is_some())
                {
                    bail!(
                        "{}: `{name}` takes parameters; run it with `--invoke {name}` and its arguments",
                        module.name
                    );
                }
                bail!(
                    "{}: there is no `_start` or `main` to run; name a function with --invoke. It has: {}",
                    module.name,
                    choices()
                )
            }
            main => Ok(main.map(|main| (main, Vec::new()))),
        };
    };
    let function = module.find_function(name).ok_or_else(|| {
        anyhow!("{}: no function is named `{name}`. It has: {}", module.name, choices())
    })?;
    let signature = module.signature(function);
    if args.len() != signature.params().len() {
        bail!(Usage(format!(
            "`{name}{signature}` takes {} argument{}, not {}",
            signature.params().len(),
            if signature.params().len() == 1 { "" } else { "s" },
            args.len()
        )));
    }
    if module.start == Some(function) && module.export(name).is_none() {
        return Ok(None);
    }
    let parse = |(arg, &ty): (&OsString, _)| {
        let refusal = || {
            let article = if format!("{ty}").starts_with(['i', 'f', 'e']) { "an" } else { "a" };
            Usage(format!(
                "`{}` is not {article} {ty}, which `{name}{signature}` takes there",
                arg.display()
            ))
        };
        arg.to_str().and_then(|text| Value::parse(ty, text)).ok_or_else(refusal)
    };
    Ok(Some((function, args.iter().zip(signature.params()).map(parse).collect::<Result<_, _>>()?)))
}

/// Whether `function` is the start function, or one that it may call.
fn start_reaches(module: &Module, function: FuncId) -> bool {
    let (mut open, mut seen) = (Vec::from_iter(module.start), HashSet::new());
    while let Some(next) = open.pop() {
        open.extend(module.functions[next].callees.iter().filter(|_| !seen.contains(&next)));
        seen.insert(next);
    }
    seen.contains(&function) || module.start.is_some() && module.functions[function].escapes
}
