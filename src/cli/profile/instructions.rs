//! `tare run --prof instructions`.

use anyhow::{Context, Result};
use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use tare_ir::text::{Listing, Naming};
use tare_ir::{Location, Module, Pos, Site};
use tare_jit::{CompileTask, CountedCode, Counts, History, Purpose, Session};
use tare_report::{HotFunction, InstructionProfile, Stretch};
use tare_runtime::sys::{Callgrind, RUSTC_VERSION, libc_version};

/// The nodes shown beside one stretch of code. The entry's position can have hundreds.
const MAX_NODES: usize = 8;

/// Replaces this process by the same command under Valgrind, unless it already runs under Valgrind.
pub fn enter_valgrind() -> Result<()> {
    if Callgrind::get().is_some() {
        return Ok(());
    }
    Callgrind::version().map_err(anyhow::Error::msg)?;
    let failure = std::env::current_exe()
        .and_then(Callgrind::command)
        .map(|mut command| command.args(std::env::args_os().skip(1)).exec());
    Err(failure.unwrap_or_else(|error| error)).context("cannot start Valgrind")
}

pub fn profile(session: &Session, counts: &Counts) -> Result<InstructionProfile> {
    let (functions, none) =
        (counts.by_function(), Purpose::ALL.map(|purpose| (purpose.name().into(), 0)));
    let mut profile = InstructionProfile {
        total: functions.values().sum(),
        functions,
        kinds: none.clone().into(),
        compiled: Default::default(),
        valgrind: Callgrind::version().map_err(anyhow::Error::msg)?,
        toolchain: Some(format!("{RUSTC_VERSION}, {}", libc_version())),
        features: session.compiler().config().features().join(" "),
    };
    for code in &counts.code {
        let own = profile.compiled.entry(code.name().into()).or_insert_with(|| none.clone().into());
        for instruction in &code.instructions {
            for kinds in [&mut *own, &mut profile.kinds] {
                *kinds.get_mut(instruction.purpose.name()).expect("all are there") +=
                    instruction.count;
            }
        }
    }
    Ok(profile)
}

/// The `top` compiled functions and stubs that ran the most instructions.
pub fn hot_code(session: &Session, counts: &Counts, top: usize) -> Vec<HotFunction> {
    let mut pieces: Vec<_> = counts.code.iter().collect();
    pieces.sort_by_cached_key(|code| std::cmp::Reverse(code.total()));
    pieces.truncate(top);
    let task_of = |code: &CountedCode| {
        let mut all = session.compilation().functions.iter();
        all.find(|done| done.addresses == code.addresses)?.task.as_deref()
    };
    // Compiling is deterministic, so the graphs are rebuilt by replaying. Stubs and baseline code have none.
    let (tasks, compiler) =
        (Vec::from_iter(pieces.iter().filter_map(|code| task_of(code))), session.compiler());
    let steps = compiler.driver().pipeline().steps().len();
    let (mut histories, mut texts) = (Vec::new(), HashMap::new());
    // If a replay fails, the page lacks only the IR beside the code.
    _ = compiler.histories(
        &session.recording().tasks,
        |task| tasks.contains(&task),
        steps,
        |mut history| {
            history.stages.drain(..history.stages.len() - 1);
            histories.push(history);
        },
    );

    let hot = |code: &CountedCode| {
        let (module, task) = (code.module, task_of(code));
        let history =
            histories.iter().find(|it| Some(&it.task) == task && it.code.info() == code.info);
        let nodes = history.map(|history| nodes_by_position(module, history)).unwrap_or_default();
        let is_baseline =
            session.compilation().functions.iter().any(|done| done.addresses == code.addresses);
        let name = task.map_or_else(
            || code.name().to_string() + if is_baseline { " (baseline)" } else { "" },
            |task: &CompileTask| task.name(module),
        );

        let mut line = |site: &Site| {
            let locations = module.locations(*site);
            let (file, line) = locations[0].line()?;
            Some(
                texts
                    .entry(file.to_string())
                    .or_insert_with(|| module.text_of(file))
                    .as_ref()?
                    .excerpt(line),
            )
        };
        let stretches = code
            .instructions
            .chunk_by(|a, b| code.info.pos(a.offset) == code.info.pos(b.offset))
            .map(|run| {
                let (pos, sites) = code.origin(&run[0]);
                let stack: Vec<_> = sites.iter().flat_map(|&site| module.locations(site)).collect();
                let blamed = Location::blamed(&stack).and_then(Location::line);
                Stretch {
                    frames: sites.iter().map(|&site| module.describe(site)).collect(),
                    source: sites.first().and_then(&mut line),
                    line: blamed.map(|(file, line)| (file.into(), line)),
                    ir: nodes.get(&pos).into_iter().flatten().take(MAX_NODES).cloned().collect(),
                    code: run
                        .iter()
                        .map(|it| (it.offset, it.text.clone(), it.purpose.name(), it.count))
                        .collect(),
                }
            });
        HotFunction { name, total: code.total(), stretches: stretches.collect() }
    };
    pieces.into_iter().map(hot).collect()
}

/// The IR nodes at each position of a compile's last graph.
fn nodes_by_position(module: &Module, history: &History) -> HashMap<Pos, Vec<String>> {
    let graph = &history.stages.last().expect("the front end is a stage").graph;
    let (listing, mut nodes) =
        (Listing::new(module, graph, Naming::Sequential), HashMap::<_, Vec<_>>::new());
    for (block, all) in listing.blocks() {
        for &node in all
            .iter()
            .filter(|&&node| !matches!(graph.op(node), tare_ir::Op::Param | tare_ir::Op::Const))
        {
            nodes
                .entry(graph.pos(node))
                .or_default()
                .push(listing.line(*block, node).trim().into());
        }
    }
    nodes
}
