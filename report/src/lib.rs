//! The result types and formats of the tare compiler.

mod benchmark;
mod html;
mod output;
mod profile;
mod text;
mod tuning;
mod viewer;

pub use benchmark::{
    Change, Format, Gate, Kind, Metric, Origin, Params, ReadError, Report, Row, verdict, warmup,
};
pub use output::write_whole;
pub use profile::{
    FieldProfile, HotFunction, InstructionProfile, LineCoverage, Measure, ObjectProfile, Profile,
    SiteProfile, StackProfile, Stretch, TopObject, lcov_record,
};
pub use text::printable;
pub use tuning::{TrialPoint, tuning_page};
pub use viewer::{FunctionView, viewer};
