//! What the runtime is doing for a program, as a stack sample names it.

use crate::instance::Service;
use std::cell::Cell;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};
use tare_ir::Builtin;

/// A part of the runtime that is worth a frame of its own.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    /// Host calls do not say so, to stay cheap: they are what is left.
    Host,
    Collector,
    Compiler,
    Throw,
    /// With its first immediate.
    Service(Service, u32),
}

thread_local! {
    static CURRENT: Cell<Activity> = const { Cell::new(Activity::Host) };
}

impl Activity {
    /// Puts the time of `work` down to this activity.
    #[inline]
    pub fn during<T>(self, work: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(self);
        compiler_fence(SeqCst);
        let result = work();
        compiler_fence(SeqCst);
        CURRENT.set(outer);
        result
    }

    /// Whether this thread is collecting garbage. Safe in a signal handler.
    pub fn is_collecting() -> bool {
        matches!(CURRENT.get(), Activity::Collector)
    }

    /// The frames for what this thread is doing, innermost first. Safe in a signal handler.
    pub fn current_frames() -> impl Iterator<Item = &'static str> {
        let (name, caller) = match CURRENT.get() {
            Activity::Collector => ("[collector]", None),
            Activity::Compiler => ("[compiler]", None),
            Activity::Host => ("[host call]", Some("[runtime]")),
            Activity::Throw => ("[throw]", Some("[runtime]")),
            Activity::Service(service, first) => (service_name(service, first), Some("[runtime]")),
        };
        std::iter::once(name).chain(caller)
    }
}

fn service_name(service: Service, first: u32) -> &'static str {
    use Service::*;
    match service {
        CallHost | Stop => "[host call]",
        Builtin => {
            tare_ir::Builtin::ALL.get(first as usize).map_or("[built-in]", |&it| builtin_name(it))
        }
        NewStruct | NewArray => "[allocate]",
        ArrayFill => "[array.fill]",
        ArrayCopy => "[array.copy]",
        ArrayFromData | ArrayFromElem => "[array.init]",
        MemoryGrow => "[memory.grow]",
        MemoryCopy => "[memory.copy]",
        MemoryFill => "[memory.fill]",
        MemoryInit => "[memory.init]",
        DataLen | ElemLen | DataDrop | ElemDrop => "[segment]",
        TableGrow | TableFill | TableSet | TableCopy | TableInit => "[table]",
        Track | TallyReached => "[probe]",
        Compile | Miss | Sample => "[tier-up]",
        Float | Convert => "[arithmetic]",
    }
}

fn builtin_name(builtin: Builtin) -> &'static str {
    use Builtin::*;
    match builtin {
        PrintText | PrintSigned | PrintUnsigned | PrintHex | PrintF32 | PrintF64 => "[format]",
        BeginText | EndText | Panic | FailAssertion => "[format]",
        Concat => "[join strings]",
        TextEquals | CompareText => "[compare strings]",
        IsUtf8 | TextFrom => "[make string]",
        ParseI64 => "[parse]",
        Nanos => "[clock]",
        Sleep => "[sleep]",
        FloatRem => "[arithmetic]",
        NoteThrow => "[throw]",
        Peek | Poke => "[pointer]",
        _ => "[built-in]",
    }
}
