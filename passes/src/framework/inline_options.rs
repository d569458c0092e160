//! The inliner's policy and limits.

use crate::{OptionsError, PassOption};
use std::str::FromStr;

/// Which calls are inlined where no limit, directive, command or attribute decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum InlinePolicy {
    /// None, whatever their attributes say.
    Never,
    /// All, up to the hard limits.
    Always,
    /// Those whose benefit outweighs their size.
    #[default]
    Heuristic,
}

impl InlinePolicy {
    /// Every policy.
    pub const ALL: [InlinePolicy; 3] =
        [InlinePolicy::Never, InlinePolicy::Always, InlinePolicy::Heuristic];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        ["never", "always", "heuristic"][self as usize]
    }
}

impl FromStr for InlinePolicy {
    type Err = OptionsError;

    fn from_str(name: &str) -> Result<InlinePolicy, OptionsError> {
        let names = InlinePolicy::ALL.map(InlinePolicy::name);
        let index = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        let index = index.ok_or_else(|| OptionsError::unknown("inlining policy", name, &names))?;
        Ok(InlinePolicy::ALL[index])
    }
}

macro_rules! limits {
    ($($field:ident = $default:literal, $meaning:literal;)*) => {
        /// The inliner's sizes, depth and budget. Sizes are in nodes.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct InlineLimits {
            $(#[doc = $meaning] pub $field: u32,)*
        }

        impl Default for InlineLimits {
            fn default() -> InlineLimits {
                InlineLimits { $($field: $default,)* }
            }
        }

        impl InlineLimits {
            const ALL: &[PassOption] = &[$(PassOption::new(stringify!($field), $default, $meaning),)*];

            /// The limits that one inlining step can override as pass options. The last limit is
            /// excluded, because it decides which steps the pipeline has.
            #[doc(hidden)]
            pub const OPTIONS: &[PassOption] = Self::ALL.split_last().expect("there are limits").1;

            /// Each limit's name, value and meaning.
            pub fn describe(&self) -> Vec<(&'static str, u32, &'static str)> {
                vec![$((stringify!($field), self.$field, $meaning),)*]
            }

            /// Sets one limit from `NAME=N`.
            pub fn set(&mut self, assignment: &str) -> Result<(), OptionsError> {
                self.assign(PassOption::read(Self::ALL, "inlining limit", assignment)?);
                Ok(())
            }

            pub(crate) fn assign(&mut self, (name, value): (&str, u32)) {
                $(if name == stringify!($field) {
                    self.$field = value;
                })*
            }
        }
    };
}

limits! {
    depth = 24, "hard: calls inlined inside each other";
    graph = 3000, "hard: nodes that a function may gain, beyond doubling";
    trivial = 12, "a callee this small costs no more than its call";
    small = 24, "the size allowed at a call outside loops; a loop multiplies it by 4, two by 6";
    constant = 12, "more size allowed for each constant argument that the callee uses";
    allocation = 100, "more size allowed for each new object that may stop escaping";
    hot = 250, "with a profile, the size allowed at a hot call";
    single = 600, "the size allowed for a callee with no other caller";
    budget = 500, "nodes that a function may gain, beyond half its size";
    inlined = 50, "a module with fewer percent of its calls to small functions counts as inlined already";
}
