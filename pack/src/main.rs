//! The `pack` binary.

fn main() -> std::process::ExitCode {
    tuco_tool::main("pack", tuco_pack::run)
}
