//! A random way to compile, and its spelling on the command line.

use fastrand::Rng;
use tare_jit::{Backend, BackendOpt, Config, Regalloc, Tier};
use tare_passes::{CodegenOpt, InlineLimits, InlinePolicy, Registry};

const MAX_HEAP: usize = 4 << 20;

/// Whatever is drawn here must be spelled below.
pub(super) fn config(seed: u64, registry: &Registry) -> Config {
    let mut rng = Rng::with_seed(!seed);
    let mut config = Config::default();
    config.registry = registry.clone();
    (config.options.verify, config.jobs) = (true, 1);
    config.options.passes = (rng.u8(..3) > 0).then(|| pipeline(&mut rng, &config));
    config.options.inline = InlinePolicy::ALL[rng.usize(..InlinePolicy::ALL.len())];
    for (name, default, _) in InlineLimits::default().describe() {
        // Unbounded, `always` would spend most of the run unfolding recursion.
        let most = if name == "graph" { 300 } else { 2 * default };
        if name == "graph" || rng.u8(..8) == 0 {
            let assignment = format!("{name}={}", rng.u32(..=most));
            config.options.limits.set(&assignment).expect("the name is a limit's");
        }
    }
    config.backend = Some(if rng.u8(..4) == 0 { Backend::Cranelift } else { Backend::Direct });
    config.backend_opt = if rng.bool() { BackendOpt::None } else { BackendOpt::Speed };
    // A generated array can have any length.
    (config.run.gc_stress, config.run.max_heap) = (rng.bool(), Some(MAX_HEAP));
    config.tier = [Tier::Eager, Tier::Lazy, Tier::Adaptive][rng.usize(..3)];
    // Generated programs are short, so only a tiny threshold has them change code midway.
    config.compile_threshold = [0, 1, 2, u32::MAX][rng.usize(..4)];
    config.regalloc = if rng.u8(..6) == 0 { Regalloc::SinglePass } else { Regalloc::Backtracking };
    let off = CodegenOpt::ALL.iter().filter(|_| rng.u8(..6) == 0);
    // With Cranelift, turning off an optimization that it lacks would draw a warning.
    let off = off.filter(|opt| !opt.is_direct_only() || config.usual_backend() == Backend::Direct);
    config.options.disabled = Vec::from_iter(off.map(|opt| opt.name().into()));
    config
}

/// The default pipeline with holes, which keeps its useful order, or nothing; then passes at
/// random places.
fn pipeline(rng: &mut Rng, config: &Config) -> Vec<String> {
    let default = config.pipeline(None).expect("no pass is named");
    let (passes, kept) = (config.registry.passes(), [0, 80][rng.usize(..2)]);
    let steps = default.steps().iter().filter(|_| rng.u8(..100) < kept);
    let mut names: Vec<String> = steps.map(|step| step.pass().name().into()).collect();
    for _ in 0..rng.usize(1..if kept == 0 { 12 } else { 4 }) {
        names.insert(rng.usize(..=names.len()), passes[rng.usize(..passes.len())].name().into());
    }
    names
}

/// Makes sure that the pass runs: in its own places of the default pipeline, or else anywhere.
pub(super) fn include(config: &mut Config, seed: u64, pass: &str) {
    let has_place =
        config.pipeline(None).is_ok_and(|it| it.position(pass).is_ok() || it.leaves_out(pass));
    if config.options.passes.is_none() && has_place {
        return config.options.enabled.push(pass.into());
    }
    let names = config.options.passes.get_or_insert_default();
    if !names.iter().any(|name| name == pass) {
        names.insert(Rng::with_seed(seed).usize(..=names.len()), pass.into());
    }
}

pub(super) fn spell(config: &Config) -> Vec<String> {
    let Config { options, run, .. } = config;
    let mut words = vec!["--verify".into(), format!("--inline={}", options.inline.name())];
    words.push(format!("--backend={:?}", config.usual_backend()).to_lowercase());
    words.extend(options.passes.iter().map(|passes| format!("--passes={}", passes.join(","))));
    words.extend(options.enabled.iter().map(|name| format!("--enable-pass={name}")));
    words.extend(options.pass_options.iter().map(|option| format!("--pass-option={option}")));
    words.extend(options.disabled.iter().map(|name| format!("--disable-pass={name}")));
    words
        .extend((config.regalloc == Regalloc::SinglePass).then(|| "--regalloc=single-pass".into()));
    let defaults = InlineLimits::default().describe();
    let changed = options.limits.describe().into_iter().filter(|limit| !defaults.contains(limit));
    words.extend(changed.map(|(name, value, _)| format!("--inline-limit={name}={value}")));
    words.extend((config.backend_opt == BackendOpt::Speed).then(|| "--backend-opt=speed".into()));
    words.push(format!("--max-heap={MAX_HEAP}"));
    words.extend(run.gc_stress.then(|| "--gc-stress".into()));
    words.push(format!("--tier={:?}", config.tier).to_lowercase());
    let is_adaptive = config.tier == Tier::Adaptive;
    words.extend(is_adaptive.then(|| format!("--compile-threshold={}", config.compile_threshold)));
    words
}
