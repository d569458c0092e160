//! One way to compile and run.

use std::sync::Arc;
use tare_ir::Module;
use tare_jit::Settings;
use tare_passes::{Context, Options, OptionsError, Registry};
use tare_runtime::RunConfig;

/// All that decides how a program is compiled and run.
#[derive(Clone, Default)]
pub struct Setup {
    /// The passes.
    pub registry: Registry,
    /// Which of them run, and how.
    pub options: Options,
    /// The engine and the back end.
    pub settings: Settings,
    /// The program's surroundings.
    pub run: RunConfig,
}

impl Setup {
    /// The context for compiling `module` in this way.
    pub fn context(&self, module: Arc<Module>) -> Result<Arc<Context>, OptionsError> {
        Context::new(module, &self.registry, &self.options).map(Arc::new)
    }
}
