//! WebAssembly. Its format rewrites the code itself, and it has neither C nor DWARF.

use tuco_obj::RelocKind;

use super::Arch;
use crate::relocate::Refusal;

pub(crate) static ARCH: Arch = Arch {
    // The callee stores the pc to return to, but in the same place.
    call_size: 8,
    has_one_abi: true,
    red_zone: 0,
    direct_call: RelocKind::Call,
    direct_call_offset: 0,
    far_calls: None,
    pc_quantum: 1,
    arguments_offset: 0,
    code_padding: 0,
    // Code holds addresses as signed numbers of 32 bits.
    address_limit: 1 << 31,
    has_signed_addresses: true,
    takes_native_objects: true,
    relocate: |_, _| Err(Refusal::Unsupported),
    defer: |_, _| Err(Refusal::Unsupported),
    fix_thread_offset: |_, _| Err(Refusal::Unsupported),
    drop_slot: |_| false,
    use_slot: |_, _| None,
    stub: |_| unreachable!("nothing is loaded beside a module"),
    pass_address: None,
    describe_entry: |_| unreachable!("a module has no DWARF"),
    variable_registers: &[],
    describe_depth: |_, _, _| unreachable!("a module has no DWARF"),
};
