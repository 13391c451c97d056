//! The `asm` binary.

fn main() -> std::process::ExitCode {
    tuco_tool::main("asm", tuco_asm::run)
}
