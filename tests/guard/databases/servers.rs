//! Starts PostgreSQL, MariaDB and MySQL in a temporary folder, on a socket there and a free loopback port.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::sandbox::{Sandbox, run};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
pub const PASSWORD: &str = "canary-9d41b7";

/// Says past the test harness that a test is skipped. With `GUARD_TEST_SERVERS` set, it fails.
pub fn skip<T>(missing: &str) -> Option<T> {
    let required = std::env::var_os("GUARD_TEST_SERVERS").is_some();
    assert!(!required, "{missing} is not installed");
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let _ = writeln!(
        std::io::stderr(),
        "SKIPPED {test}: {missing} is not installed"
    );
    None
}

/// Debian keeps the servers off a plain user's PATH.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap();
    let versions = Path::new("/usr/lib/postgresql")
        .read_dir()
        .into_iter()
        .flatten();
    let folders = std::env::split_paths(&path)
        .chain(["/usr/sbin".into()])
        .chain(versions.map(|version| version.unwrap().path().join("bin")));
    let found = folders.map(|it| it.join(name)).find(|it| it.is_file());
    found.or_else(|| skip(name))
}

/// The programs of conda-forge's newest PostgreSQL, which has pgvector.
pub fn newest_postgres_programs() -> Option<PathBuf> {
    folder_named_by("GUARD_TEST_NEWEST_POSTGRES", "the newest PostgreSQL")
}

fn folder_named_by(variable: &str, what: &str) -> Option<PathBuf> {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    folder.or_else(|| skip(&format!("{what} ({variable})")))
}

/// Has guard, and all else that runs in the sandbox, find this folder's programs first.
pub fn put_first_on_path(sandbox: &mut Sandbox, folder: &Path) {
    let own = sandbox.env.iter().rfind(|(name, _)| name == "PATH");
    let rest = own.map_or_else(|| std::env::var("PATH").unwrap(), |(_, it)| it.clone());
    let path = format!("{}:{rest}", folder.display());
    sandbox.env.push(("PATH".into(), path));
}

pub struct Server {
    process: Child,
    /// The signal that stops it at once, with its children.
    stop: i32,
    pub port: u16,
    pub folder: PathBuf,
    _folder: assert_fs::TempDir,
    /// The administrator's client, up to the name of a database.
    pub admin: String,
}

fn is_root() -> bool {
    unsafe { libc::geteuid() == 0 }
}

pub fn free_port() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port()
}

fn in_folder(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", folder);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command
}

impl Server {
    /// `admin` needs no password on the socket. `app` has [`PASSWORD`], and owns `shop`.
    pub fn postgres(sandbox: &Sandbox) -> Option<Self> {
        let (initdb, postgres) = (program("initdb")?, program("postgres")?);
        program("psql").and(program("pg_dump"))?;
        Some(Self::postgres_from(sandbox, &initdb, &postgres))
    }

    /// As [`Self::postgres`]. Its own clients come first on the sandbox's PATH.
    pub fn newest_postgres(sandbox: &mut Sandbox) -> Option<Self> {
        let programs = newest_postgres_programs()?;
        put_first_on_path(sandbox, &programs);
        let (initdb, postgres) = (programs.join("initdb"), programs.join("postgres"));
        Some(Self::postgres_from(sandbox, &initdb, &postgres))
    }

    /// Version 14, which does not know all that a newer `pg_dump` writes.
    pub fn old_postgres(sandbox: &Sandbox) -> Option<Self> {
        let programs = folder_named_by("GUARD_TEST_OLD_POSTGRES", "PostgreSQL 14")?;
        Some(Self::postgres_from(
            sandbox,
            &programs.join("initdb"),
            &programs.join("postgres"),
        ))
    }

    fn postgres_from(sandbox: &Sandbox, initdb: &Path, postgres: &Path) -> Self {
        let temporary = assert_fs::TempDir::new().unwrap();
        let folder = temporary.canonicalize().unwrap();
        let as_owner = |program: &Path| {
            let mut command = in_folder(program, &folder);
            if is_root() {
                std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let args = "-D data -U admin -E UTF8 --locale=C --no-sync --auth-local=trust --auth-host=scram-sha-256";
        run(as_owner(initdb).args(args.split(' ')), "").ok();
        let port = free_port();
        let mut start = as_owner(postgres);
        start.args([
            "-D",
            "data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            &port.to_string(),
            "-k",
        ]);
        let server = Self {
            process: spawn(start.arg(&folder), &folder),
            stop: libc::SIGQUIT,
            admin: format!(
                "psql -XqAt -v ON_ERROR_STOP=1 -h {} -p {port} -U admin",
                folder.display()
            ),
            port,
            folder,
            _folder: temporary,
        };
        let setup = format!(
            "CREATE ROLE app LOGIN CREATEDB PASSWORD '{PASSWORD}'; CREATE DATABASE shop OWNER app;"
        );
        server.set_up(sandbox, "postgres", &setup);
        server
    }

    /// `root` needs no password. `app` has [`PASSWORD`], and all rights to `shop`.
    pub fn mariadb(sandbox: &Sandbox) -> Option<Self> {
        let (install, mariadbd) = (program("mariadb-install-db")?, program("mariadbd")?);
        program("mysql").and(program("mysqldump"))?;
        let install_args = [
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
        ];
        let install = (install.as_path(), &install_args[..]);
        let options = ["--innodb-log-file-size=4M"];
        Some(Self::mysql_from(sandbox, install, &mariadbd, &options))
    }

    /// Oracle's, with the users of [`Self::mariadb`]. Its own clients come first on the sandbox's PATH.
    pub fn mysql(sandbox: &mut Sandbox) -> Option<Self> {
        let programs = folder_named_by("GUARD_TEST_MYSQL", "MySQL")?;
        put_first_on_path(sandbox, &programs);
        let mysqld = programs.join("mysqld");
        let install = (mysqld.as_path(), &["--initialize-insecure"][..]);
        // The X plugin would listen on a fixed port and socket.
        let options = [
            "--loose-mysqlx=OFF",
            "--innodb-redo-log-capacity=8M",
            "--innodb-doublewrite=OFF",
            "--sync-binlog=0",
        ];
        Some(Self::mysql_from(sandbox, install, &mysqld, &options))
    }

    fn mysql_from(
        sandbox: &Sandbox,
        (install, install_args): (&Path, &[&str]),
        daemon: &Path,
        options: &[&str],
    ) -> Self {
        let temporary = assert_fs::TempDir::new().unwrap();
        let folder = temporary.canonicalize().unwrap();
        let command = |program: &Path| {
            let mut command = in_folder(program, &folder);
            command
                .arg("--no-defaults")
                .arg(format!("--datadir={}/data", folder.display()));
            command.arg(format!("--tmpdir={}", folder.display()));
            command
                .args(options)
                .arg("--innodb-flush-log-at-trx-commit=0");
            command.args(is_root().then_some("--user=root"));
            command
        };
        run(command(install).args(install_args), "").ok();
        let (port, socket) = (free_port(), folder.join("socket"));
        let mut start = command(daemon);
        start.args([
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
            &format!("--port={port}"),
        ]);
        let server = Self {
            process: spawn(start.arg(format!("--socket={}", socket.display())), &folder),
            stop: libc::SIGKILL,
            admin: format!(
                "mysql --no-defaults -N --default-character-set=utf8mb4 -u root -S {}",
                socket.display()
            ),
            port,
            folder,
            _folder: temporary,
        };
        let setup = format!(
            "CREATE DATABASE shop CHARACTER SET utf8mb4;
             CREATE USER app@'%' IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON shop.* TO app@'%';"
        );
        server.set_up(sandbox, "mysql", &setup);
        server
    }

    fn set_up(&self, sandbox: &Sandbox, database: &str, sql: &str) {
        let start = Instant::now();
        while self.try_sql(sandbox, database, "SELECT 1").code != Some(0) {
            let log = std::fs::read_to_string(self.folder.join("log")).unwrap();
            assert!(
                start.elapsed() < Duration::from_secs(90),
                "the server did not start:\n{log}"
            );
            std::thread::sleep(Duration::from_millis(200));
        }
        self.sql(sandbox, database, sql);
    }

    pub fn try_sql(&self, sandbox: &Sandbox, database: &str, sql: &str) -> crate::sandbox::Ran {
        let mut words = self.admin.split(' ');
        let mut client = sandbox.command(words.next().unwrap());
        run(
            client.env_remove("MYSQL_PWD").args(words).arg(database),
            sql,
        )
    }

    /// Runs it as the administrator.
    #[track_caller]
    pub fn sql(&self, sandbox: &Sandbox, database: &str, sql: &str) -> String {
        self.try_sql(sandbox, database, sql).ok()
    }

    /// The options that lead a PostgreSQL client to the socket, where no password is needed.
    pub fn socket_as(&self, user: &str) -> String {
        format!("-h {} -p {} -U {user}", self.folder.display(), self.port)
    }

    /// A MySQL client's command for a user whose password is [`PASSWORD`].
    pub fn mysql_as(&self, user: &str) -> String {
        let options = "--no-defaults -N --default-character-set=utf8mb4 -h 127.0.0.1";
        format!("mysql {options} -P {} -u {user} -p{PASSWORD}", self.port)
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://app:{PASSWORD}@127.0.0.1:{}/shop", self.port)
    }
}

fn spawn(command: &mut Command, folder: &Path) -> Child {
    let log = std::fs::File::create(folder.join("log")).unwrap();
    let command = command.stdin(Stdio::null()).stdout(Stdio::null());
    command.stderr(log).spawn().unwrap()
}

impl Drop for Server {
    fn drop(&mut self) {
        unsafe { libc::kill(self.process.id() as i32, self.stop) };
        let _ = self.process.wait();
    }
}
