//! The `asm` binary.

fn main() -> std::process::ExitCode {
    tuco_obj::tool::main("asm", tuco_asm::run)
}
