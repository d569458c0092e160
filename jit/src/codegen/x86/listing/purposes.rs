//! What each machine instruction is there for, read from the code alone.

use crate::Purpose;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

const CALLEE_SAVED: [Register; 5] =
    [Register::RBX, Register::R12, Register::R13, Register::R14, Register::R15];
const UD2: [u8; 2] = [0x0f, 0x0b];

/// The purpose of each of a function's `executed` instructions, which are in order, and whose
/// addresses are offsets in `code`. O(instructions).
pub(super) fn purposes(executed: &[Instruction], code: &[u8]) -> Vec<Purpose> {
    let (mut found, mut saved, mut is_entry) = (Vec::<Purpose>::new(), Vec::new(), true);
    for (index, it) in executed.iter().enumerate() {
        let before = index
            .checked_sub(1)
            .map(|before| &executed[before])
            .filter(|before| before.next_ip() == it.ip());
        let operands = [it.op0_kind(), it.op1_kind()];
        let in_frame = matches!(it.memory_base(), Register::RSP | Register::RBP);
        let slot = |register| (register, it.memory_displacement64());
        let target = (operands[0] == OpKind::NearBranch64)
            .then(|| code.get(it.near_branch64() as usize..))
            .flatten();
        let purpose = match it.mnemonic() {
            Mnemonic::Ret | Mnemonic::Leave => Purpose::Prologue,
            Mnemonic::Call => Purpose::Call,
            _ if operands[0] == OpKind::Register
                && matches!(it.op0_register(), Register::RSP | Register::RBP) =>
            {
                Purpose::Prologue
            }
            Mnemonic::Jmp
                if before.is_some_and(|before| {
                    matches!(before.mnemonic(), Mnemonic::Pop | Mnemonic::Add)
                        && found[index - 1] == Purpose::Prologue
                }) =>
            {
                Purpose::Call
            }
            Mnemonic::Jmp => Purpose::Branch,
            _ if target.is_some_and(|target| target.starts_with(&UD2)) => {
                // Copies keep the flags, so the register allocator may put some in between.
                if let Some(last) = executed[..index].iter().rposition(|before| !is_copy(before))
                    && is_comparison(&executed[last])
                {
                    found[last] = Purpose::Check;
                }
                Purpose::Check
            }
            _ if target.is_some() => Purpose::Branch,
            _ if !is_copy(it) => Purpose::Work,
            _ => match operands {
                [OpKind::Register, OpKind::Register] => Purpose::Move,
                [OpKind::Memory, OpKind::Register] if in_frame => {
                    let register = it.op1_register();
                    let is_new = saved.iter().all(|&(known, _)| known != register);
                    let is_save = is_entry && CALLEE_SAVED.contains(&register) && is_new;
                    saved.extend(is_save.then(|| slot(register)));
                    if is_save { Purpose::Prologue } else { Purpose::Spill }
                }
                [OpKind::Register, OpKind::Memory] if in_frame => {
                    if saved.contains(&slot(it.op0_register())) {
                        Purpose::Prologue
                    } else {
                        Purpose::Reload
                    }
                }
                _ => Purpose::Work,
            },
        };
        is_entry &= purpose == Purpose::Prologue;
        found.push(purpose);
    }
    found
}

fn is_comparison(it: &Instruction) -> bool {
    use Mnemonic::*;
    matches!(it.mnemonic(), Cmp | Test | Ucomiss | Ucomisd | Vucomiss | Vucomisd)
}

fn is_copy(it: &Instruction) -> bool {
    use Mnemonic::*;
    it.op_count() == 2
        && matches!(
            it.mnemonic(),
            Mov | Movaps
                | Movapd
                | Movdqa
                | Movdqu
                | Movups
                | Movupd
                | Movss
                | Movsd
                | Vmovaps
                | Vmovapd
                | Vmovdqa
                | Vmovdqu
                | Vmovups
                | Vmovupd
                | Vmovss
                | Vmovsd
        )
}

#[test]
fn each_instruction_of_a_function_gets_its_purpose() {
    use Purpose::*;
    let listing: [(&[u8], _); 16] = [
        (&[0x55], Prologue),                         // push rbp
        (&[0x48, 0x89, 0xe5], Prologue),             // mov rbp, rsp
        (&[0x48, 0x83, 0xec, 0x10], Prologue),       // sub rsp, 16
        (&[0x48, 0x89, 0x5c, 0x24, 0x08], Prologue), // mov [rsp+8], rbx
        (&[0x48, 0x89, 0xfb], Move),                 // mov rbx, rdi
        (&[0x48, 0x89, 0x1c, 0x24], Spill),          // mov [rsp], rbx
        (&[0xff, 0xd6], Call),                       // call rsi
        (&[0x48, 0x8b, 0x1c, 0x24], Reload),         // mov rbx, [rsp]
        (&[0x48, 0x8b, 0x03], Work),                 // mov rax, [rbx]
        (&[0x48, 0x39, 0xd8], Check),                // cmp rax, rbx
        (&[0x48, 0x89, 0x04, 0x24], Spill),          // mov [rsp], rax
        (&[0x73, 0x09], Check),                      // jae to the trap
        (&[0x74, 0x00], Branch),                     // je to the next
        (&[0x48, 0x8b, 0x5c, 0x24, 0x08], Prologue), // mov rbx, [rsp+8]
        (&[0x5d], Prologue),                         // pop rbp
        (&[0xc3], Prologue),                         // ret
    ];
    let code = [&listing.map(|line| line.0).concat()[..], &UD2].concat();
    let decoded: Vec<_> =
        iced_x86::Decoder::new(64, &code, 0).into_iter().take(listing.len()).collect();
    assert_eq!(purposes(&decoded, &code), listing.map(|line| line.1));
}

#[test]
fn a_jump_after_the_frame_is_left_is_a_call() {
    // push rbp; mov rbp, rsp; mov rsp, rbp; pop rbp; jmp
    let code = [0x55, 0x48, 0x89, 0xe5, 0x48, 0x89, 0xec, 0x5d, 0xeb, 0x80];
    let decoded: Vec<_> = iced_x86::Decoder::new(64, &code, 0).into_iter().collect();
    assert_eq!(purposes(&decoded, &code).last(), Some(&Purpose::Call));
}
