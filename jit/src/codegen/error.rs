//! Why a function has no code.

use tare_passes::PassError;

/// A fault of the compiler or of a pass.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompileError {
    /// A pass failed.
    #[error(transparent)]
    Pass(#[from] PassError),
    /// Cranelift failed.
    #[error("the back end failed on `{function}`: {cause}")]
    #[allow(missing_docs)]
    Backend { function: String, cause: String },
}
