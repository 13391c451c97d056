//! The `buildid` binary.

fn main() -> std::process::ExitCode {
    tuco_tool::main("buildid", tuco_buildid::run)
}
