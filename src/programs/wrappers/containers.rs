//! `docker run` and its like: the command of a new container, and what is mounted in it.

use crate::model::word::{Word, is_known};
use crate::programs::http::Url;
use crate::programs::listed;
use crate::programs::options::Options;

pub(super) const ENGINES: &str = "docker podman nerdctl docker-compose podman-compose";
/// Most long options take a value, so those that take none are listed.
const SYNTAX: &str = "rm detach interactive tty init privileged read-only quiet publish-all \
    no-healthcheck oom-kill-disable sig-proxy disable-content-trust use-api-socket help debug tls \
    tlsverify remote no-deps service-ports build remove-orphans use-aliases quiet-pull quiet-build \
    no-TTY no-tty compatibility dry-run replace rmi env-host http-proxy no-hosts rootfs \
    v|volume= w|workdir= mount= volumes-from= device= entrypoint= a|c|e|f|H|h|l|m|p|u|*=";
pub(super) const ENGINE_OPTIONS: &str =
    "debug tls tlsverify remote H|url|host= c|connection|context= l|f|p|*=";
/// How the contexts that engines make for this machine start.
const LOCAL_CONTEXTS: &str = "default desktop- colima orbstack rancher-desktop rootless lima \
    podman-machine";

/// Whether a client's options or variables name an engine on another machine.
pub fn uses_other_engine(
    program: &str,
    args: &[Word],
    variable: impl Fn(&str) -> Option<String>,
) -> bool {
    if !listed(ENGINES, program) {
        return false;
    }
    let options = Options::leading(ENGINE_OPTIONS, args);
    let option = |name| options.text(name).map(str::to_owned);
    let (host_variable, context_variable) = if program == "podman" {
        ("CONTAINER_HOST", "CONTAINER_CONNECTION")
    } else {
        ("DOCKER_HOST", "DOCKER_CONTEXT")
    };
    let (host, context) = match (option("host"), option("context")) {
        (None, None) => (variable(host_variable), variable(context_variable)),
        given => given,
    };
    let is_local =
        |name: &str| name.is_empty() || LOCAL_CONTEXTS.split(' ').any(|it| name.starts_with(it));
    // A socket's URL has no host, which counts as loopback.
    host.is_some_and(|it| !Url(it).is_loopback()) || context.is_some_and(|it| !is_local(&it))
}

pub struct Container<'a> {
    /// The engine's own arguments, up to the image.
    pub own: &'a [Word],
    pub command: &'a [Word],
    pub options: Options<'a>,
    is_service: bool,
}

impl<'a> Container<'a> {
    pub fn started_by(program: &str, args: &'a [Word]) -> Option<Self> {
        if !listed(ENGINES, program) {
            return None;
        }
        let (mut rest, mut is_service) = (args, program.ends_with("compose"));
        loop {
            let verb;
            (verb, rest) = Options::leading(SYNTAX, rest).rest.split_first()?;
            match &*verb.text {
                "compose" => is_service = true,
                "container" => {}
                "run" | "create" => break,
                _ => return None,
            }
        }
        let options = Options::leading(SYNTAX, rest);
        let command = options.rest.get(1..)?;
        Some(Self {
            own: &args[..args.len() - command.len()],
            command,
            options,
            is_service,
        })
    }

    pub fn image(&self) -> &str {
        &self.options.rest[0].text
    }

    pub fn entrypoint(&self) -> Option<&str> {
        let name = self.image().rsplit('/').next()?.split([':', '@']).next();
        let by_image = match name {
            Some("git") => name,
            Some("terraform") if self.image().contains("hashicorp/") => name,
            Some("aws-cli") if !self.is_service => Some("aws"),
            _ => None,
        };
        let given = self.options.text("entrypoint").or(by_image);
        given.filter(|program| !program.is_empty())
    }

    /// The source and destination of each mount that can be written. None when there may be others.
    pub fn mounts(&self) -> Option<Vec<(&'a str, &'a str)>> {
        if self.is_service || self.options.has_any(&["volumes-from", "rootfs"]) {
            return None;
        }
        let mut mounts = Vec::new();
        for volume in self.options.values("volume").map(|it| it.text) {
            match volume.split(':').collect::<Vec<_>>()[..] {
                [_, _, modes] if modes.split(',').any(|mode| mode == "ro") => {}
                [source, destination, ..] => mounts.push((source, destination)),
                // A new, empty volume.
                _ if is_known(volume) => {}
                _ => return None,
            }
        }
        for mount in self.options.values("mount").map(|it| it.text) {
            let field = |names| {
                let mut fields = mount.split(',').filter_map(|field| field.split_once('='));
                fields.find_map(|(name, value)| listed(names, name).then_some(value))
            };
            let is_read_only = |field| listed("ro readonly ro=true readonly=true", field);
            match field("source src") {
                _ if mount.split(',').any(is_read_only) => {}
                Some(source) => mounts.push((source, field("target dst destination")?)),
                None if is_known(mount) => {}
                None => return None,
            }
        }
        if self.options.has_any(&["privileged", "device"]) {
            mounts.push(("/dev", "/dev"));
        }
        let is_placed = |(_, at): &(&str, &str)| at.starts_with('/') && is_known(at);
        mounts.iter().all(is_placed).then_some(mounts)
    }
}
