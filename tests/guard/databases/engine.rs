//! Starts a Docker engine in a temporary folder, with images made of this machine's programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::json;

use super::servers::program;
use crate::sandbox::{Sandbox, run};

/// The engine writes to `/run`, `/opt` and `/etc/docker` whatever its config says.
const START: &str = r#"
mount -t tmpfs none /run
mount -t tmpfs none /opt
[ ! -d /etc/docker ] || mount -t tmpfs none /etc/docker
ip link set lo up
exec dockerd --config-file daemon.json"#;

pub struct Engine {
    process: Child,
    folder: PathBuf,
    _folder: assert_fs::TempDir,
}

impl Engine {
    /// From now on the sandbox's commands use this engine, and run in its network namespace.
    /// There every port is free, and no other machine can be reached.
    pub fn start(sandbox: &mut Sandbox, images: &[Image]) -> Option<Self> {
        if !cfg!(target_os = "linux") || unsafe { libc::geteuid() } != 0 {
            crate::shell::note_skipped("a Docker engine needs root on Linux");
            return None;
        }
        for name in ["docker", "dockerd", "ip", "iptables", "nsenter", "unshare"] {
            program(name)?;
        }
        let plugins = sandbox.home.join(".docker/cli-plugins");
        fs::create_dir_all(&plugins).unwrap();
        std::os::unix::fs::symlink(program("docker-compose")?, plugins.join("docker-compose"))
            .unwrap();
        let tars: Vec<_> = images.iter().map(|it| it.tar()).collect::<Option<_>>()?;

        let mut engine = Self::spawn();
        engine.wait_until_up();
        for (image, tar) in images.iter().zip(tars) {
            let mut import = engine.docker(&["import", "-c", "ENV PATH=/usr/local/bin:/bin"]);
            import.args(image.dockerfile().iter().flat_map(|line| ["-c", line]));
            run(import.args(["-", image.name()]), tar).ok();
        }
        sandbox
            .env
            .push(("DOCKER_HOST".into(), host(&engine.folder)));
        let network = format!("--net=/proc/{}/ns/net", engine.process.id());
        sandbox.launcher = vec!["nsenter".into(), network];
        Some(engine)
    }

    /// Empties `DOCKER_HOST`, which would overrule a context. The default socket leads to this
    /// engine instead, in a `/run` that only the sandbox's commands see.
    pub fn make_default(&self, sandbox: &mut Sandbox) {
        let script = r#"mount -t tmpfs none /run; ln -s "$0" /run/docker.sock; unset DOCKER_HOST; exec "$@""#;
        let socket = self.folder.join("socket").display().to_string();
        let words = ["unshare", "--mount", "sh", "-ec", script, &socket];
        sandbox.launcher.extend(words.map(String::from));
    }

    fn spawn() -> Self {
        let temporary = assert_fs::TempDir::new().unwrap();
        let folder = temporary.canonicalize().unwrap();
        let config = json!({
            "data-root": folder.join("data"),
            "exec-root": folder.join("exec"),
            "pidfile": folder.join("pid"),
            "hosts": [host(&folder)],
            "cgroup-parent": format!("/{}", cgroup(&folder)),
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            // Compose makes its own bridges, and the userland proxy publishes their ports.
            "bridge": "none",
            "iptables": false,
            "ip-forward": false,
            "ip-masq": false,
        });
        fs::write(folder.join("daemon.json"), config.to_string()).unwrap();
        let log = fs::File::create(folder.join("log")).unwrap();
        let mut start = command("unshare", &folder);
        start.args(["--mount", "--net", "sh", "-ec", START]);
        start.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
        Self {
            process: start.spawn().unwrap(),
            folder,
            _folder: temporary,
        }
    }

    fn wait_until_up(&mut self) {
        let start = Instant::now();
        while run(&mut self.docker(&["version"]), "").code != Some(0) {
            let is_running = self.process.try_wait().unwrap().is_none();
            assert!(
                is_running && start.elapsed() < Duration::from_secs(90),
                "the engine did not start:\n{}",
                fs::read_to_string(self.folder.join("log")).unwrap()
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    fn docker(&self, args: &[&str]) -> Command {
        let mut docker = command("docker", &self.folder);
        docker.env("DOCKER_HOST", host(&self.folder)).args(args);
        docker
    }
}

fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("HOME", folder);
    command.env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin");
    command
}

fn host(folder: &Path) -> String {
    format!("unix://{}/socket", folder.display())
}

fn cgroup(folder: &Path) -> String {
    format!("guard-test{}", folder.file_name().unwrap().display())
}

impl Drop for Engine {
    /// The mounts and bridges end with the namespaces' last process.
    fn drop(&mut self) {
        // The engine would give each container ten seconds to end.
        let containers = run(&mut self.docker(&["ps", "-aq"]), "").stdout;
        run(self.docker(&["rm", "-f"]).args(containers.lines()), "");
        if let Ok(None) = self.process.try_wait() {
            unsafe { libc::kill(self.process.id() as i32, libc::SIGTERM) };
            let _ = self.process.wait();
        }
        let top = Path::new("/sys/fs/cgroup");
        let controllers = top.read_dir().into_iter().flatten().flatten();
        for parent in controllers.map(|it| it.path()).chain([top.to_owned()]) {
            let _ = fs::remove_dir(parent.join(cgroup(&self.folder)));
        }
    }
}

/// Makes `../image.tar` of busybox, the files in `$FILES` and their libraries. `$PROGRAMS` go on the PATH.
const BUILD: &str = r#"
mkdir -p bin etc tmp usr/local/bin; chmod 1777 tmp
cp "$BUSYBOX" bin/busybox
for name in $(bin/busybox --list | grep -vx busybox); do ln -s busybox "bin/$name"; done
libraries=$(ldd $BUSYBOX $PROGRAMS $FILES 2>/dev/null | grep -o '/[^ ]* (' | tr -d '(' | sort -u)
cp -RL --parents $PROGRAMS $FILES $libraries .
ln -s $PROGRAMS usr/local/bin
printf '%s\n' root:x:0:0::/root:/bin/sh "$OWNER:x:999:999::/tmp:/bin/sh" >etc/passwd
printf '%s\n' root:x:0: "$OWNER:x:999:" >etc/group
printf '#!/bin/sh -e%s' "$ENTRYPOINT" >usr/local/bin/docker-entrypoint.sh
chmod +x usr/local/bin/docker-entrypoint.sh
chmod -R a+rX .
tar -cf ../image.tar ."#;

/// As in the official image, only a client outside the container needs the password.
const POSTGRES_ENTRYPOINT: &str = r#"
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
    mkdir -p /var/run/postgresql
    chown -R postgres:postgres "$PGDATA" /var/run/postgresql
    chmod 700 "$PGDATA"
    exec /usr/local/bin/setpriv --reuid postgres --regid postgres --clear-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    user=${POSTGRES_USER:-postgres}
    database=${POSTGRES_DB:-$user}
    echo "$POSTGRES_PASSWORD" >/tmp/password
    initdb -U "$user" --pwfile /tmp/password -A trust -E UTF8 --locale C --no-sync
    rm /tmp/password
    echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
    echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
    [ "$database" = postgres ] || echo "CREATE DATABASE \"$database\"" | postgres --single -F postgres
fi
exec "$@"
"#;

const REDIS_ENTRYPOINT: &str = r#"
[ "$1" = redis-server ] || exec "$@"
chown -R redis:redis .
exec /usr/local/bin/setpriv --reuid redis --regid redis --clear-groups "$@" --protected-mode no
"#;

#[derive(Clone, Copy)]
pub enum Image {
    /// Named `postgres`.
    Postgres,
    /// Named `redis`.
    Redis,
}

impl Image {
    fn name(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::Redis => "redis",
        }
    }

    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Postgres => &["postgres"],
            Self::Redis => &["redis-server", "redis-cli"],
        }
    }

    fn dockerfile(self) -> &'static [&'static str] {
        match self {
            Self::Postgres => &[
                "ENV PGDATA=/var/lib/postgresql/data",
                "VOLUME /var/lib/postgresql/data",
                "EXPOSE 5432",
                r#"ENTRYPOINT ["docker-entrypoint.sh"]"#,
                r#"CMD ["postgres"]"#,
            ],
            Self::Redis => &[
                "VOLUME /data",
                "WORKDIR /data",
                "EXPOSE 6379",
                r#"ENTRYPOINT ["docker-entrypoint.sh"]"#,
                r#"CMD ["redis-server"]"#,
            ],
        }
    }

    /// Built once, and held in memory so that nothing is left on disk.
    fn tar(self) -> Option<&'static [u8]> {
        static TARS: [OnceLock<Vec<u8>>; 2] = [const { OnceLock::new() }; 2];
        let (busybox, setpriv) = (program("busybox")?, program("setpriv")?);
        let mut programs = vec![setpriv];
        for name in self.programs() {
            programs.push(program(name)?);
        }
        let mut files = Vec::new();
        let entrypoint = match self {
            Self::Redis => REDIS_ENTRYPOINT,
            Self::Postgres => {
                // The clients come from the server's real folder: on Debian's PATH they are Perl wrappers.
                programs[1] = programs[1].canonicalize().unwrap();
                let bin = programs[1].parent().unwrap().to_owned();
                programs.extend(["initdb", "psql", "pg_dump", "pg_isready"].map(|it| bin.join(it)));
                files.extend(
                    ["plpgsql.so", "dict_snowball.so"].map(|it| bin.with_file_name("lib").join(it)),
                );
                files.extend(
                    ["/usr/share/postgresql", "/usr/share/zoneinfo/UTC"].map(PathBuf::from),
                );
                POSTGRES_ENTRYPOINT
            }
        };
        let words = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().map(|it| it.to_str().unwrap())).join(" ")
        };
        Some(TARS[self as usize].get_or_init(|| {
            let sandbox = Sandbox::empty();
            let mut build = sandbox.command("bash");
            build.args(["-ec", BUILD]).env("BUSYBOX", busybox);
            build
                .env("PROGRAMS", words(&programs))
                .env("FILES", words(&files));
            build
                .env("OWNER", self.name())
                .env("ENTRYPOINT", entrypoint);
            run(&mut build, "").ok();
            fs::read(sandbox.project.with_file_name("image.tar")).unwrap()
        }))
    }
}
