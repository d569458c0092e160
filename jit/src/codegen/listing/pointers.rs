//! Names what code calls through a pointer in its instance's state.

use std::mem::offset_of;
use tare_ir::{Builtin, EntityRef, FuncId, Module};
use tare_runtime::instance::{Entry, Placement, Routine, Service};

/// Where an instance keeps the pointers that its code calls through.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CodePointers {
    first_routine: u64,
    first_function: u64,
}

impl CodePointers {
    pub fn of(placement: &Placement) -> CodePointers {
        CodePointers {
            first_routine: placement.routine(Routine::ALL[0]) as u64,
            first_function: (placement.entry(FuncId::new(0)) + offset_of!(Entry, code)) as u64,
        }
    }

    /// What a call through the pointer at `address` reaches, given what is known of its second and third
    /// arguments.
    pub fn callee(
        self,
        module: &Module,
        address: u64,
        arguments: [Option<u64>; 2],
    ) -> Option<String> {
        let index = |first: u64, stride: usize| {
            let distance = address.checked_sub(first)? as usize;
            distance.is_multiple_of(stride).then_some(distance / stride)
        };
        let routine = index(self.first_routine, size_of::<usize>());
        Some(match routine.and_then(|index| Routine::ALL.get(index)) {
            Some(Routine::Service) => service(arguments).unwrap_or_else(|| "a service".into()),
            Some(Routine::Move) => "memmove".into(),
            Some(Routine::Fill) => "memset".into(),
            Some(Routine::MoveReferences) => "copy_references".into(),
            Some(Routine::Throw) => "throw".into(),
            None => {
                let index = index(self.first_function, size_of::<Entry>())
                    .filter(|&index| index < module.functions.len())?;
                module.functions[FuncId::new(index)].name.escape_debug().to_string()
            }
        })
    }
}

fn service([number, immediates]: [Option<u64>; 2]) -> Option<String> {
    let service = Service::ALL.into_iter().find(|&service| Some(service as u64) == number)?;
    let builtin = immediates
        .filter(|_| service == Service::Builtin)
        .and_then(|index| Builtin::ALL.get(index as usize));
    Some(match builtin {
        Some(builtin) => format!("builtin {}", builtin.name()),
        None => format!("service {service:?}"),
    })
}
