//! Reads and fills volumes through a container that never runs, so no image has to be pulled.

use std::io::{self, Read};
use std::time::Duration;

use anyhow::{Result, bail};

use crate::platform::OrLog;
use crate::snapshot::client::{Client, Patience};
use crate::snapshot::engine::{Container, Engine, inside};
use crate::snapshot::root_kind::TooLarge;
use crate::snapshot::store::vault::Batch;

const HELPER_LABEL: &str = "guard.copying";
/// It is the first folder in each archive too.
const MOUNT: &str = "/volume";
/// Two blocks of zeros.
const EMPTY_ARCHIVE: [u8; 1024] = [0; 1024];
const IN_MEMORY: [(&str, &str); 3] = [
    ("redis-server", "redis-cli"),
    ("valkey-server", "valkey-cli"),
    ("keydb-server", "keydb-cli"),
];

/// Runs a command of the engine when it is dropped, however little time is left.
struct CleanUp<'a>(&'a Engine, Vec<String>);

impl<'a> CleanUp<'a> {
    fn of(engine: &'a Engine, args: &[&str]) -> Self {
        Self(engine, args.iter().map(|it| (*it).to_owned()).collect())
    }
}

impl Drop for CleanUp<'_> {
    fn drop(&mut self) {
        self.0
            .client(&self.1)
            .text(Patience::within(Duration::from_secs(5)))
            .or_log();
    }
}

pub struct Copier<'a> {
    engine: &'a Engine,
    image: String,
    _removal: CleanUp<'a>,
}

/// All containers but the helpers of a guard that was killed. It removes those, as they would keep a volume from being removed.
pub fn containers(engine: &Engine) -> Result<Vec<Container>> {
    let mut all = engine.containers()?;
    let left_over = Vec::from_iter(
        all.extract_if(.., |it| it.label(HELPER_LABEL).is_some())
            .map(|it| it.id),
    );
    engine.run_on(&["rm"], &left_over).or_log();
    Ok(all)
}

impl<'a> Copier<'a> {
    pub fn new(engine: &'a Engine) -> Result<Self> {
        let image = format!("localhost/guard-empty:{:x}", fastrand::u64(..));
        let removal = CleanUp::of(engine, &["rmi", &image]);
        engine
            .client(&["import", "-", &image])
            .feed(|it| it.write_all(&EMPTY_ARCHIVE))?;
        Ok(Self {
            engine,
            image,
            _removal: removal,
        })
    }

    fn mounting<T>(&self, volume: &str, work: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let name = format!("guard-copying-{:x}", fastrand::u64(..));
        let _removal = CleanUp::of(self.engine, &["rm", &name]);
        let mount = format!("{volume}:{MOUNT}");
        self.engine.run(&[
            "create",
            "--name",
            &name,
            "--label",
            HELPER_LABEL,
            "--network=none",
            "--volume",
            &mount,
            &self.image,
            "none",
        ])?;
        work(&name)
    }

    fn reading<T>(
        &self,
        volume: &str,
        read: impl FnOnce(&mut (dyn Read + Send)) -> io::Result<T>,
    ) -> Result<T> {
        self.mounting(volume, |helper| {
            let cp = self
                .engine
                .client(&["cp", &format!("{helper}:{MOUNT}"), "-"]);
            Ok(read(&mut cp.output(self.engine.patience)?)?)
        })
    }

    /// Returns its archive in the vault, and the size of that.
    pub fn save(
        &self,
        volume: &str,
        batch: &Batch<'_>,
        max_bytes: u64,
    ) -> Result<(blake3::Hash, u64)> {
        let room = max_bytes.saturating_add(1);
        let (content, bytes) = self.reading(volume, |archive| {
            let mut archive = archive.take(room);
            Ok((batch.add_stream(&mut archive)?, room - archive.limit()))
        })?;
        if bytes > max_bytes {
            bail!(TooLarge(max_bytes));
        }
        Ok((content, bytes))
    }

    pub fn digest(&self, volume: &str) -> Result<blake3::Hash> {
        self.reading(volume, |archive| {
            Ok(blake3::Hasher::new().update_reader(archive)?.finalize())
        })
    }

    pub fn fill(&self, volume: &str, mut archive: impl Read) -> Result<()> {
        self.mounting(volume, |helper| {
            let cp = self.engine.client(&["cp", "-", &format!("{helper}:/")]);
            cp.feed(|input| io::copy(&mut archive, input).map(drop))
                .map(drop)
        })
    }
}

/// Does `work` while these containers are paused, so that all their files are of one moment.
pub fn while_paused<T>(
    engine: &Engine,
    containers: &[&Container],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let running = Vec::from_iter(
        containers
            .iter()
            .filter(|it| it.state.running && !it.state.paused),
    );
    running
        .iter()
        .try_for_each(|it| write_out_memory(engine, it))?;
    let mut paused = Vec::new();
    for container in running {
        paused.push(CleanUp::of(engine, &["unpause", &container.id]));
        engine.run(&["pause", &container.id])?;
    }
    work()
}

/// Redis writes its keys to disk only now and then.
fn write_out_memory(engine: &Engine, container: &Container) -> Result<()> {
    let processes = engine.processes(container)?;
    let server = processes.iter().find_map(|line| {
        let (_, client) = IN_MEMORY
            .iter()
            .find(|(server, _)| line.starts_with(server))?;
        Some((line, *client))
    });
    let Some((title, program)) = server else {
        return Ok(());
    };
    let port = title
        .split(' ')
        .find_map(|it| it.rsplit_once(':')?.1.parse::<u16>().ok())
        .unwrap_or(6379);
    let variables = container.variables();
    let settings = container.args.iter().chain(variables.values());
    let words = Vec::from_iter(settings.flat_map(|it| shlex::split(it).unwrap_or_default()));
    let after = |option: &str| {
        words
            .windows(2)
            .find(|it| it[0] == option)
            .map(|it| it[1].clone())
    };
    let by_name = variables.iter().filter(|(name, _)| {
        name.contains("PASS")
            && ["REDIS", "VALKEY", "KEYDB"]
                .iter()
                .any(|it| name.contains(it))
    });
    let passwords = after("--requirepass")
        .into_iter()
        .chain(by_name.map(|(_, value)| value.clone()));
    for password in passwords.map(Some).chain([None]) {
        let mut client = Client::of(&[program], &[]).with(&["-p", &port.to_string(), "SAVE"]);
        client
            .variables
            .extend(password.map(|it| ("REDISCLI_AUTH".to_owned(), it)));
        let answer = inside(client, &engine.address, &container.id, None).text(engine.patience);
        if answer.is_ok_and(|it| it.trim() == "OK") {
            return Ok(());
        }
    }
    match after("--appendonly").as_deref() {
        Some("yes") => Ok(()),
        _ => bail!(
            "{} has keys only in memory, and `{program} SAVE` fails in it",
            container.name()
        ),
    }
}
