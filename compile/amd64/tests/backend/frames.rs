//! Small functions whose frames, spills and stack maps are known.

use tuco_amd64::Amd64;
use tuco_asm_amd64::{Function, Instruction, Loc, Mnemonic, Operand};
use tuco_backend::{FrameTooLarge, Listings, Options, Pipeline};
use tuco_base::{Name, Names, Pos};
use tuco_obj::{Abi, Symbols};
use tuco_platform::frame::{
    FUNCDATA_ARGS_POINTER_MAPS, FUNCDATA_LOCALS_POINTER_MAPS, FUNCDATA_STACK_OBJECTS,
};
use tuco_ssa::*;

#[derive(Default)]
struct Case {
    builder: Builder,
    symbols: Symbols,
    backend: Pipeline<Amd64>,
}

impl Case {
    fn new<const N: usize>(params: [Type; N]) -> (Case, [Value; N]) {
        let mut case = Case::default();
        case.builder.start(Pos::new(Name::BLANK, 1, 1));
        case.builder.func.args_size = 8 * N as u32;
        let values = std::array::from_fn(|nth| {
            case.builder.func.params.push(RegisterParam { ty: params[nth], home: 8 * nth as u32 });
            case.builder.push(Op::Param(nth as u8), params[nth], &[])
        });
        (case, values)
    }

    fn call(&mut self, args: &[Value]) -> Value {
        let data = CallData {
            target: CallTarget::Static(self.symbols.func("g")),
            abi: Abi::Internal,
            args_size: 0,
        };
        let call = self.builder.func.calls.push(data);
        let call = self.builder.push(Op::Call(call), Type::Void, args);
        self.builder.push(Op::Result(0), Type::Ptr, &[call])
    }

    /// Starts the life of a slot whose last word is a pointer, and gives its address.
    fn slot(&mut self, size: u32) -> Value {
        let pointers = [size as usize / 8 - 1].into_iter().collect();
        let data = SlotData { size, align: 8, pointers, home: SlotHome::Frame, pinned: false };
        let slot = self.builder.func.slots.push(data);
        let shape = self.builder.func.shapes.push(Shape {
            size: size.into(),
            descriptor: None,
            pointers: 0,
        });
        let address = self.builder.push(Op::SlotAddr(slot), Type::Ptr, &[]);
        self.builder.push(Op::SlotInit(slot), Type::Void, &[]);
        self.builder.push(Op::Zero(shape), Type::Void, &[address]);
        address
    }

    fn compile(&mut self, results: &[Value]) -> Result<Function, FrameTooLarge> {
        self.builder.terminate(Op::Return, results, &[]);
        self.builder.finish();
        let (symbols, names) = (&self.symbols, &Names::default());
        let mut out = Function::new(symbols.func("f"), Loc::new(symbols.file("f.go"), 1));
        let options = Options {
            symbols,
            names,
            cpu_level: 1,
            delays_frames: true,
            addressing: Default::default(),
            check: true,
            optimize: true,
        };
        self.backend.generate(&self.builder.func, &options, &mut out).map(|()| out)
    }

    fn funcdata(&self, function: &Function, index: usize) -> Option<&[u8]> {
        function.body.iter().find_map(|inst| match (inst.op, inst.operand(0)?, inst.operand(1)?) {
            (Mnemonic::FUNCDATA, Operand::Imm(found), Operand::Mem(mem))
                if found == index as i64 =>
            {
                Some(self.symbols.content_of(mem.sym?)?.1)
            }
            _ => None,
        })
    }
}

#[test]
fn maps_list_exactly_the_live_pointers() {
    let (mut case, [kept, number, passed]) = Case::new([Type::Ptr, Type::I64, Type::Ptr]);
    let first = case.call(&[passed]);
    case.call(&[kept]);
    let function = case.compile(&[first, number]).unwrap();
    // The maps of the entry, of panics and of the two calls, and the words that hold only pointers.
    assert_eq!(
        case.funcdata(&function, FUNCDATA_ARGS_POINTER_MAPS).unwrap(),
        [5, 0, 0, 0, 3, 0, 0, 0, 0b101, 0, 1, 0, 0b101]
    );
    assert_eq!(
        case.funcdata(&function, FUNCDATA_LOCALS_POINTER_MAPS).unwrap(),
        [5, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1]
    );
    assert_eq!(function.frame_size, 8);
}

#[test]
fn slots_share_room_unless_their_address_gets_out() {
    // The second has a word more, which keeps its stack objects off SP.
    for (escapes, frame_size) in [(false, 32), (true, 72)] {
        let (mut case, []) = Case::new([]);
        for _ in 0..2 {
            let address = case.slot(32);
            let pointer = case.builder.push(Op::Load { offset: 24 }, Type::Ptr, &[address]);
            case.call(&[if escapes { address } else { pointer }]);
        }
        let function = case.compile(&[]).unwrap();
        assert_eq!(function.frame_size, frame_size);
        assert_eq!(
            case.funcdata(&function, FUNCDATA_STACK_OBJECTS).map(|records| records[0]),
            escapes.then_some(2)
        );
    }
}

#[test]
fn a_loop_that_seldom_calls_spills_only_when_it_does() {
    let (mut case, [limit]) = Case::new([Type::I64]);
    let [head, rare, latch, exit] = [(); 4].map(|()| case.builder.block());
    let (counter, one) =
        (case.builder.variable(Type::I64), case.builder.push(Op::Const(1), Type::I64, &[]));
    case.builder.assign(counter, one);
    case.builder.enter_open(head);
    let old = case.builder.read(counter);
    let is_rare = case.builder.push(Op::Compare(Cond::Eq), Type::BOOL, &[old, one]);
    case.builder.branch(is_rare, Likely::False, rare, latch);
    case.builder.enter(rare);
    case.call(&[]);
    case.builder.enter(latch);
    let new = case.builder.push(Op::Add, Type::I64, &[old, one]);
    case.builder.assign(counter, new);
    let goes_on = case.builder.push(Op::Compare(Cond::Lt), Type::BOOL, &[new, limit]);
    case.builder.branch(goes_on, Likely::Unknown, head, exit);
    case.builder.enter(exit);
    let function = case.compile(&[new]).unwrap();
    let mut common_path = function
        .body
        .iter()
        .filter(|inst| !inst.is_marker())
        .take_while(|inst| inst.op != Mnemonic::RET);
    let touches_frame = common_path.any(|inst| {
        inst.op == Mnemonic::FRAME
            || inst.operands().any(|operand| matches!(operand, Operand::Mem(_)))
    });
    assert!(!touches_frame, "{}", case.backend.machine_code(&case.symbols));
}

#[test]
fn a_frame_of_a_gibibyte_is_refused() {
    let (mut case, []) = Case::new([]);
    case.slot(1 << 30);
    assert_eq!(
        case.compile(&[]).unwrap_err().to_string(),
        "stack frame too large (>1GB): 1024 MB locals + 0 MB args"
    );
}
