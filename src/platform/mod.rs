//! The only code that knows the operating system. `unix/` and `windows/` offer the same names,
//! and callers reach them through [`disk`] and [`paths`].

pub mod clock;
pub mod disk;
pub mod listener;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
pub mod paths;
pub mod process;
pub mod shell;
pub mod threads;
mod unshown;
#[cfg(any(windows, test))]
mod windows_spelling;

pub use unshown::OrLog;

/// As in `["linux", "unix"]`.
pub const SYSTEM_NAMES: [&str; 2] = [std::env::consts::OS, std::env::consts::FAMILY];
pub const IS_MACOS: bool = cfg!(target_os = "macos");

/// The system that this binary was built for, as in `linux x86_64`.
pub fn description() -> String {
    format!("{} {}", std::env::consts::OS, std::env::consts::ARCH)
}

/// To be called before anything may ask for a user's home folder. A static glibc crashes when it
/// loads a plug-in for that, such as LDAP's or systemd's, so a static build reads only `/etc/passwd`.
pub fn restrict_user_lookups_if_static() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::{c_char, c_int, c_ulong};
        /// Asks where the dynamic loader lies in memory.
        const AT_BASE: c_ulong = 7;
        unsafe extern "C" {
            safe fn getauxval(key: c_ulong) -> c_ulong;
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        static CONFIGURED: std::sync::Once = std::sync::Once::new();
        if getauxval(AT_BASE) == 0 {
            // SAFETY: both are C strings, and every lookup waits for this one call.
            CONFIGURED.call_once(|| unsafe {
                __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
            });
        }
    }
}

/// The limits on nesting assume the 8 MiB of stack that a main thread has on Unix. Windows gives it 1.
pub fn with_usual_stack<T: Send + 'static>(main: fn() -> T) -> T {
    if cfg!(unix) {
        return main();
    }
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(main);
    let ended = thread.expect("cannot start a thread").join();
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
