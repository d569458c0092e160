//! Every command still takes its flags, and each flag its values.

use crate::attempt;

/// A line for each command: its words, a colon, and one use of each flag, with `|` between.
const FLAGS: &str = include_str!("stored/flags.txt");

#[test]
fn every_command_takes_its_flags() {
    let mut tried = 0;
    for (command, uses) in FLAGS.lines().map(|line| line.split_once(':').unwrap()) {
        for flag in uses.split('|') {
            // All that comes before `--help` is parsed, and nothing is run.
            let (status, _, errors) = attempt(&format!("{command} {flag} --help"));
            assert_eq!(status, Some(0), "{command} {flag}: {errors}");
            tried += 1;
        }
    }
    assert!(tried > 400, "{tried}");
    for wrong in ["--inline sometimes", "--no-such-flag"] {
        assert_eq!(attempt(&format!("run {wrong} --help")).0, Some(2));
    }
}
