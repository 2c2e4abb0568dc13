//! Finds listeners through `/proc`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Endpoint, Listener};
use crate::platform::disk::if_present;

const LISTENING: &str = "0A";
/// One line of a table. With more room, the kernel goes on through all connections.
const LINE: usize = 128;

struct Socket {
    /// As a process's link to it reads.
    link: PathBuf,
    user: u32,
}

fn socket(inode: &str, user: u32) -> Socket {
    Socket {
        link: format!("socket:[{inode}]").into(),
        user,
    }
}

fn sockets_in_use(version: &str) -> Option<usize> {
    let counts = fs::read_to_string(format!("/proc/net/sockstat{version}")).ok()?;
    let (_, rest) = counts.split_once(&format!("TCP{version}: inuse "))?;
    rest.split_ascii_whitespace().next()?.parse().ok()
}

fn on_port(port: u16) -> io::Result<Vec<Socket>> {
    let (mut found, ending) = (Vec::new(), format!(":{port:04X}"));
    for version in ["", "6"] {
        let Some(table) = if_present(File::open(format!("/proc/net/tcp{version}")))? else {
            continue;
        };
        // Reading to a table's end takes the kernel milliseconds. Some sandboxes always count none.
        let count = sockets_in_use(version).filter(|count| *count > 0 || !found.is_empty());
        for line in BufReader::with_capacity(LINE, table)
            .lines()
            .skip(1)
            .take(count.unwrap_or(usize::MAX))
        {
            let line = line?;
            // The listeners come first.
            let [_, local, _, LISTENING, _, _, _, user, _, inode, ..] =
                Vec::from_iter(line.split_ascii_whitespace())[..]
            else {
                break;
            };
            if local.ends_with(&ending) {
                found.push(socket(inode, user.parse().map_err(io::Error::other)?));
            }
        }
    }
    Ok(found)
}

fn at_path(path: &Path) -> io::Result<Vec<Socket>> {
    const ACCEPTING: &str = "00010000";
    let Some(wanted) = if_present(path.canonicalize())? else {
        return Ok(Vec::new());
    };
    let (user, table) = (wanted.metadata()?.uid(), fs::read("/proc/net/unix")?);
    let is_it = |line: &str| {
        let [_, _, _, ACCEPTING, _, _, inode, ref path @ ..] =
            Vec::from_iter(line.split_ascii_whitespace())[..]
        else {
            return None;
        };
        (Path::new(&path.join(" ")).canonicalize().ok()? == wanted).then(|| socket(inode, user))
    };
    Ok(String::from_utf8_lossy(&table)
        .lines()
        .filter_map(is_it)
        .collect())
}

pub fn listeners(endpoint: Endpoint) -> io::Result<Vec<Listener>> {
    let sockets = match endpoint {
        Endpoint::Port(port) => on_port(port)?,
        Endpoint::Socket(path) => at_path(path)?,
    };
    let mut found = Vec::new();
    for socket in sockets {
        let is_own = socket.user == rustix::process::geteuid().as_raw();
        let holder = holder_of(&socket)?;
        let read = |name: &str| {
            let bytes = holder.as_ref().and_then(|it| fs::read(it.join(name)).ok());
            String::from_utf8_lossy(&bytes.unwrap_or_default())
                .trim_end()
                .to_owned()
        };
        found.push(Listener {
            name: read("comm"),
            title: read("cmdline"),
            is_own,
        });
    }
    Ok(found)
}

/// Only root sees another user's files. But where all of an account's processes are one program, that is the listener.
fn holder_of(socket: &Socket) -> io::Result<Option<PathBuf>> {
    let is_a_process =
        |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit();
    let processes = fs::read_dir("/proc")?.flatten().filter(is_a_process);
    let mut unread = Vec::new();
    for process in processes.filter(|it| it.metadata().is_ok_and(|it| it.uid() == socket.user)) {
        let process = process.path();
        let Ok(files) = fs::read_dir(process.join("fd")) else {
            unread.push(process);
            continue;
        };
        if files
            .flatten()
            .any(|file| fs::read_link(file.path()).is_ok_and(|it| it == socket.link))
        {
            return Ok(Some(process));
        }
    }
    let mut names = Vec::from_iter(
        unread
            .iter()
            .filter_map(|it| fs::read(it.join("comm")).ok()),
    );
    names.dedup();
    Ok(unread.pop().filter(|_| names.len() == 1))
}
