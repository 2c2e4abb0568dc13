//! Links the binary at a fixed address on Linux. A movable one has some 30,000 pointers adjusted at
//! each start, which takes longer than judging a command does.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let setting = |name| std::env::var(name).unwrap_or_default();
    let is_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if setting("CARGO_CFG_TARGET_OS") == "linux"
        && setting("CARGO_CFG_TARGET_ENV") == "gnu"
        && !is_static
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
