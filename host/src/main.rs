//! The `bucle` program.

fn main() -> std::process::ExitCode {
    bucle::__main()
}
