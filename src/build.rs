//! Links the binary so that it starts quickly on Linux. Loading it costs more than judging a command.
//! See `docs/performance.md`.

use std::path::PathBuf;
use std::{env, fs, io};

/// Name patterns of the functions that an everyday call runs. `benches/order.sh` writes it.
const STARTUP_FUNCTIONS: &str = include_str!("startup.order");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/startup.order");
    let setting = |name| env::var(name).unwrap_or_default();
    // Someone who chose a linker or its flags, as for a static build, keeps exactly those.
    let has_own_linking = !setting("RUSTC_LINKER").is_empty()
        || ["link", "crt-static"]
            .iter()
            .any(|flag| setting("CARGO_ENCODED_RUSTFLAGS").contains(flag));
    if !setting("TARGET").ends_with("-linux-gnu") || has_own_linking {
        return Ok(());
    }
    // No pointers to adjust, and no libgcc to load.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    if setting("PROFILE") == "release" {
        let script = PathBuf::from(setting("OUT_DIR")).join("startup.ld");
        fs::write(&script, side_by_side(STARTUP_FUNCTIONS))?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
    Ok(())
}

/// A linker script that puts these functions together, so that a call maps few pages of code.
fn side_by_side(functions: &str) -> String {
    let section = |name| format!("*(.text.{name} .text.unlikely.{name})\n");
    let sections: String = functions.lines().map(section).collect();
    format!("SECTIONS {{ .text.everyday : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}
