//! The passes and profilers that a binary built on tare adds to the built-in ones.

use crate::{Pass, Profiler};

/// The passes and benchmark profilers that the command line knows. The default has tare's own.
pub struct Registry {
    pub(crate) passes: tare_passes::Registry,
    pub(crate) profilers: Vec<Box<dyn Profiler>>,
}

impl Default for Registry {
    fn default() -> Registry {
        Registry {
            passes: tare_passes::Registry::default(),
            profilers: tare_bench::builtin_profilers(),
        }
    }
}

impl Registry {
    /// The default configuration, with these passes.
    pub(crate) fn config(&self) -> tare_jit::Config {
        let mut config = tare_jit::Config::default();
        config.registry = self.passes.clone();
        config
    }

    /// Adds a pass to the `-O2` pipeline, in its [`Place`](crate::pass::Place); `--passes` can put it
    /// anywhere.
    #[must_use]
    pub fn with_pass(self, pass: impl Pass + 'static) -> Registry {
        Registry { passes: self.passes.with_pass(pass), ..self }
    }

    /// Adds a profiler for `bench --prof`.
    #[must_use]
    pub fn with_profiler(mut self, profiler: impl Profiler + 'static) -> Registry {
        self.profilers.push(Box::new(profiler));
        self
    }
}
