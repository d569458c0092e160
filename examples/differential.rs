//! The long differential run; see docs/testing.md.
//!
//!     cargo run --release --example differential -- wasm 0 100000

use anyhow::Result;
use clap::Parser;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use tare_check::differential::{Agreement, Case, Coverage, Language};
use tare_passes::Registry;

/// The longest that one seed may take.
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs generated inputs unoptimized, after each pass and on the JIT, and reports what differs
#[derive(Parser)]
struct Args {
    #[arg(value_parser = ["wasm", "managed", "tare"])]
    language: String,
    first_seed: u64,
    count: u64,
    /// The folder for the inputs that differ
    #[arg(long, default_value = "target/differences")]
    save: PathBuf,
    /// Check in this process, and print a line for each seed
    #[arg(long)]
    worker: bool,
}

#[derive(Default)]
struct Tally {
    differences: u64,
    inconclusive: u64,
    calls: u64,
    traps: u64,
    /// The inputs that threw, that cast, and that collected on the JIT.
    covered: [u64; 3],
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let (mut seed, end) = (args.first_seed, args.first_seed + args.count);
    if args.worker {
        (seed..end).for_each(|seed| work(&args.case(seed)));
        return Ok(ExitCode::SUCCESS);
    }
    let mut tally = Tally::default();
    while seed < end {
        seed = args.supervise(seed, end, &mut tally)?;
    }
    let Tally { differences, inconclusive, calls, traps, covered } = tally;
    let [threw, cast, collected] = covered.map(|inputs| 100 * inputs / args.count.max(1));
    println!(
        "{} inputs, {differences} differences, {inconclusive} inconclusive; {traps} of {calls} calls trapped; {threw}% threw, {cast}% cast, {collected}% collected",
        args.count
    );
    Ok(ExitCode::from(u8::from(differences > 0)))
}

fn work(case: &Case) {
    match case.check() {
        Ok(Agreement::Same(behaviour)) => {
            let calls = &behaviour.calls()[1..];
            let (traps, Coverage { has_thrown, has_cast, has_collected }) =
                (calls.iter().filter_map(|call| call.trap()).count(), behaviour.coverage());
            println!("same {} {traps} {has_thrown} {has_cast} {has_collected}", calls.len());
        }
        Ok(Agreement::Inconclusive) => println!("inconclusive"),
        Err(difference) => println!("{}", difference.to_string().replace('\n', "\t")),
    }
}

impl Args {
    fn case(&self, seed: u64) -> Case {
        let language = match &*self.language {
            "wasm" => Language::Wasm,
            "managed" => Language::Managed,
            _ => Language::Tare,
        };
        Case::new(language, seed, &Registry::default())
    }

    /// Has another process check seeds until it ends, crashes or hangs, and gives the next seed.
    fn supervise(&self, first: u64, end: u64, tally: &mut Tally) -> Result<u64> {
        let mut worker = Command::new(std::env::current_exe()?)
            .args([&self.language, &first.to_string(), &(end - first).to_string(), "--worker"])
            .stdout(Stdio::piped())
            .spawn()?;
        let (output, (sender, lines)) =
            (BufReader::new(worker.stdout.take().expect("it is piped")), channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        for seed in first..end {
            let line = match lines.recv_timeout(PATIENCE) {
                Ok(line) => line,
                Err(silence) => {
                    if silence == RecvTimeoutError::Timeout {
                        worker.kill()?;
                    }
                    self.report(seed, &format!("crashed or hung ({})", worker.wait()?), tally)?;
                    return Ok(seed + 1);
                }
            };
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["same", calls, traps, ref covered @ ..] => {
                    tally
                        .covered
                        .iter_mut()
                        .zip(covered)
                        .for_each(|(inputs, &did)| *inputs += u64::from(did == "true"));
                    tally.calls += calls.parse::<u64>()?;
                    tally.traps += traps.parse::<u64>()?;
                }
                ["inconclusive"] => tally.inconclusive += 1,
                _ => self.report(seed, &line.replace('\t', "\n"), tally)?,
            }
        }
        worker.wait()?;
        Ok(end)
    }

    fn report(&self, seed: u64, problem: &str, tally: &mut Tally) -> Result<()> {
        let case = self.case(seed);
        let path = self.save.join(&case.file_name);
        let mut options = case.options();
        std::fs::create_dir_all(&self.save)?;
        if let Some(branches) = &case.config.options.profile {
            let (mut profile, file) =
                (tare_report::Profile::default(), path.with_added_extension("json"));
            profile.branches = Some(serde_json::to_value(&**branches)?);
            tare_report::write_whole(&file, profile.to_json())?;
            options.push(format!("--profile-use={}", file.display()));
        }
        let report = format!(
            "seed {seed}: {problem}\n  tare bisect {} --exercise {}\n",
            path.display(),
            options.join(" ")
        );
        tare_report::write_whole(&path, &case.bytes)?;
        tare_report::write_whole(path.with_added_extension("txt"), report.as_bytes())?;
        print!("{report}");
        tally.differences += 1;
        Ok(())
    }
}
