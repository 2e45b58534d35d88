fn main() -> std::process::ExitCode {
    nodeturn::cli::main()
}
