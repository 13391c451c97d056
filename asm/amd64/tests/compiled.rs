//! What only the compiler asks of the assembler. The text assembler's tests cover the rest.

use tuco_asm_amd64::Mnemonic::*;
use tuco_asm_amd64::{
    Function, Inst, Instruction, JumpTable, Loc, Mem, Operand, Reg, Scratch, Spill, TextFlags,
    assemble, listing,
};
use tuco_obj::{InlinedCall, PcTableRuns, Reloc, RelocKind, Sym, Symbols};

fn start(symbols: &Symbols) -> (Function, Loc) {
    let loc = Loc::new(symbols.file("a.go"), 10);
    (Function::new(symbols.func("a.f"), loc), loc)
}

/// Each run's first pc and value.
fn runs(table: Option<Sym>, symbols: &Symbols) -> Vec<(u32, i32)> {
    let (_, bytes, _) = symbols.content_of(table.unwrap()).unwrap();
    PcTableRuns::new(bytes, 1).map(|(range, value)| (range.start, value)).collect()
}

#[test]
fn closure_spills_its_arguments_around_morestack() {
    let symbols = Symbols::default();
    let (mut function, loc) = start(&symbols);
    (function.flags, function.frame_size, function.args_size) = (TextFlags::NEEDCTXT, 16, 16);
    function.spills = vec![
        Spill { op: MOVB, reg: Reg::SI, offset: 0 },
        Spill { op: MOVSD, reg: Reg::X0, offset: 8 },
    ];
    function.body.push(Inst::pcdata(1, 0, loc));
    function.push(MOVQ, &[Reg::AX.into(), Mem::arg(0).into()], Loc { line: 11, ..loc });
    function.push(CALL, &[symbols.func("runtime.gopanic").into()], Loc { line: 0, ..loc });
    let mut scratch = Scratch::default();
    let text = assemble(&function, &symbols, &mut scratch).unwrap().text;
    insta::assert_snapshot!(listing::function(&function, &text, &scratch, &symbols));
    let info = text.function.unwrap();
    assert_eq!(runs(info.pcsp, &symbols), [(0, 0), (7, 8), (14, 24), (25, 0)]);
    assert_eq!(runs(info.pcline, &symbols), [(0, 10), (14, 11), (25, 10)]);
    assert_eq!(runs(info.pcdata[0], &symbols), [(0, -1), (4, -2), (6, -1), (25, -2), (41, -1)]);
    assert_eq!(runs(info.pcdata[1], &symbols), [(0, -1), (14, 0), (25, -1)]);
}

#[test]
fn inlined_calls_get_parent_pcs() {
    let symbols = Symbols::default();
    let (mut function, loc) = start(&symbols);
    let call = |parent, line, parent_pc| InlinedCall {
        parent,
        file: loc.file,
        line,
        callee: symbols.func("a.g"),
        parent_pc,
    };
    // The first left no code, the second has an instruction at its position, and the third has
    // none.
    function.inline_tree = vec![call(-1, 11, 0), call(-1, 12, 0), call(1, 21, 0)];
    function.push(INCL, &[Reg::AX.into()], Loc { line: 31, inline: 2, ..loc });
    function.push(INCL, &[Reg::AX.into()], Loc { line: 12, ..loc });
    function.push(RET, &[], Loc { line: 13, ..loc });
    let text = assemble(&function, &symbols, &mut Scratch::default()).unwrap().text;
    assert_eq!(text.data, [0x90, 0xff, 0xc0, 0xff, 0xc0, 0xc3, 0x0f, 0x0b]);
    let info = text.function.unwrap();
    assert_eq!(info.inline_tree, [call(-1, 12, 3), call(0, 21, 6)]);
    assert_eq!(runs(info.pcinline, &symbols), [(0, -1), (1, 1), (3, -1), (6, 0)]);
    assert_eq!(runs(info.pcline, &symbols), [(0, 10), (1, 31), (3, 12), (5, 13), (6, 21)]);
}

#[test]
fn jump_tables_and_absolute_addresses() {
    let symbols = Symbols::default();
    let (mut function, loc) = start(&symbols);
    let (table, global) = (symbols.data("a.f.jump0"), symbols.data("a.v"));
    let (first, second) = (function.new_label(), function.new_label());
    function.jump_tables.push(JumpTable { sym: table, targets: vec![second, first] });
    function.push(JHI, &[second.into()], loc);
    function.push(
        JMP,
        &[Mem { sym: Some(table), ..Mem::indexed(Reg::NONE, Reg::AX, 8, 0) }.into()],
        loc,
    );
    function.body.push(Inst::label(first, loc));
    function.push(MOVQ, &[Operand::Absolute(global, 4), Reg::BX.into()], loc);
    function.push(
        CMPQ,
        &[Mem { sym: Some(global), ..Mem::at(Reg::BX, 1) }.into(), Operand::Absolute(global, 0)],
        loc,
    );
    function.body.push(Inst::label(second, loc));
    function.push(RET, &[], loc);
    let assembled = assemble(&function, &symbols, &mut Scratch::default()).unwrap();
    let code: [&[u8]; 5] = [
        &[0x77, 23],
        &[0xff, 0x24, 0xc5, 0, 0, 0, 0],
        &[0xbb, 0, 0, 0, 0],
        &[0x48, 0x81, 0xbb, 0, 0, 0, 0, 0, 0, 0, 0],
        &[0xc3],
    ];
    assert_eq!(assembled.text.data, code.concat());
    let absolute = |offset, sym, addend| Reloc::new(RelocKind::Addr, offset, 4, sym, addend);
    assert_eq!(
        assembled.text.relocs,
        [
            absolute(5, table, 0),
            absolute(10, global, 4),
            absolute(17, global, 1),
            absolute(21, global, 0)
        ]
    );
    assert_eq!(
        assembled.jump_tables[0].relocs,
        [Reloc::addr(0, function.sym, 25), Reloc::addr(8, function.sym, 9)]
    );
}

#[test]
fn unbound_label_is_an_error() {
    let symbols = Symbols::default();
    let (mut function, loc) = start(&symbols);
    let label = function.new_label();
    function.push(JMP, &[label.into()], loc);
    let errors = assemble(&function, &symbols, &mut Scratch::default()).unwrap_err();
    assert_eq!(errors[0].message, "jump to a label that is never bound: JMP\tL0");
}
