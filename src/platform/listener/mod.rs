//! Which programs listen on a local port or socket.

#[cfg(target_os = "linux")]
mod linux;

#[cfg(not(target_os = "linux"))]
use std::io;
use std::path::Path;

#[derive(Debug, Clone, Copy)]
pub enum Endpoint<'a> {
    Port(u16),
    Socket(&'a Path),
}

#[derive(Debug, Clone, Default)]
pub struct Listener {
    /// Empty if guard cannot see it.
    pub name: String,
    /// Its arguments too, where the system shows them.
    pub title: String,
    /// Whether it runs as the person, and not as a system service does.
    pub is_own: bool,
}

#[cfg(target_os = "linux")]
pub use linux::listeners;

#[cfg(not(target_os = "linux"))]
fn printed(program: &str, args: &[&str]) -> io::Result<String> {
    let output = std::process::Command::new(program).args(args).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// lsof shows only the person's own.
#[cfg(all(unix, not(target_os = "linux")))]
pub fn listeners(endpoint: Endpoint) -> io::Result<Vec<Listener>> {
    let address;
    let me = rustix::process::geteuid().as_raw().to_string();
    let mut args = vec!["-nP", "+c0", "-Fpc", "-a", "-u", &me];
    match endpoint {
        Endpoint::Port(port) => {
            address = format!("-iTCP:{port}");
            args.extend([&address, "-sTCP:LISTEN"]);
        }
        Endpoint::Socket(path) => args.extend(["--", path.to_str().unwrap_or_default()]),
    }
    let listed = printed("/usr/sbin/lsof", &args)?;
    let field = |letter: char| {
        listed
            .lines()
            .filter_map(move |line| line.strip_prefix(letter))
    };
    let listener = |(process, name): (&str, &str)| {
        let title = printed("/bin/ps", &["-o", "command=", "-p", process])?;
        Ok(Listener {
            name: name.to_owned(),
            title,
            is_own: true,
        })
    };
    field('p').zip(field('c')).map(listener).collect()
}

/// Every listener counts as the person's own here.
#[cfg(windows)]
pub fn listeners(endpoint: Endpoint) -> io::Result<Vec<Listener>> {
    let Endpoint::Port(port) = endpoint else {
        return Ok(Vec::new());
    };

    let mut names = Vec::new();
    for line in printed("netstat", &["-ano"])?.lines() {
        // The word for the state is translated. Only a listener has no port on the far side.
        if let ["TCP", local, far, .., process] = line.split_whitespace().collect::<Vec<_>>()[..]
            && local.ends_with(&format!(":{port}"))
            && far.ends_with(":0")
        {
            let filter = format!("PID eq {process}");
            let row = printed("tasklist", &["/FI", &filter, "/FO", "CSV", "/NH"])?;
            let name = row.split('"').nth(1).unwrap_or("an unknown program");
            names.push(Listener {
                name: name.to_owned(),
                title: String::new(),
                is_own: true,
            });
        }
    }
    Ok(names)
}
