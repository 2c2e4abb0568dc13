//! `docker run` and its like: the command of a new container, and what is mounted in it.

use std::path::Path;
use std::rc::Rc;

use crate::shell::command::Site;
use crate::shell::holes::{is_hole, is_known};
use crate::shell::options::{Options, listed};
use crate::shell::state::State;
use crate::shell::walk::Walker;
use crate::shell::{Mount, Word};

const ENGINES: &str = "docker podman nerdctl docker-compose podman-compose";
/// The long options that take no value. Those that take one are far more.
const FLAGS: &str = "--rm --detach --interactive --tty --init --privileged --read-only --quiet \
    --publish-all --no-healthcheck --oom-kill-disable --sig-proxy --disable-content-trust \
    --use-api-socket --help --debug --tls --tlsverify --remote --no-deps --service-ports --build \
    --remove-orphans --use-aliases --quiet-pull --quiet-build --no-TTY --no-tty --compatibility \
    --dry-run --replace --rmi --env-host --http-proxy --no-hosts --rootfs";
const SHORT_VALUED: &str = "-a -c -e -f -H -h -l -m -p -u -v -w";

pub struct Container<'a> {
    /// The engine's own arguments, up to the image.
    own: &'a [Word],
    command: &'a [Word],
    options: Options<'a>,
    is_service: bool,
}

impl<'a> Container<'a> {
    pub fn started_by(program: &str, args: &'a [Word]) -> Option<Self> {
        if !listed(ENGINES, program) {
            return None;
        }
        let long = args.iter().map(|arg| arg.text.as_str());
        let long = long.filter(|it| it.starts_with("--") && !it.contains(['=', ' ']));
        let mut valued: Vec<_> = long.filter(|it| !listed(FLAGS, it)).take(200).collect();
        valued.push(SHORT_VALUED);
        let valued = valued.join(" ");
        let (mut rest, mut is_service) = (args, program.ends_with("compose"));
        loop {
            let verb;
            (verb, rest) = Options::parse(rest, &valued).operands.split_first()?;
            match &*verb.text {
                "compose" => is_service = true,
                "container" => {}
                "run" | "create" => break,
                _ => return None,
            }
        }
        let options = Options::parse(rest, &valued);
        let command = options.operands.get(1..)?;
        Some(Self {
            own: &args[..args.len() - command.len()],
            command,
            options,
            is_service,
        })
    }

    fn image(&self) -> &str {
        &self.options.operands[0].text
    }

    fn entrypoint(&self) -> Option<&str> {
        let name = self.image().rsplit('/').next()?.split([':', '@']).next();
        let by_image = name.filter(|name| *name == "git");
        let given = self.options.value("--entrypoint").or(by_image);
        given.filter(|program| !program.is_empty())
    }

    /// The source and destination of each mount that can be written. None when there may be others.
    fn mounts(&self) -> Option<Vec<(&'a str, &'a str)>> {
        if self.is_service || self.options.has("--volumes-from --rootfs") {
            return None;
        }
        let mut mounts = Vec::new();
        for volume in self.options.values("-v --volume") {
            match volume.split(':').collect::<Vec<_>>()[..] {
                [_, _, modes] if modes.split(',').any(|mode| mode == "ro") => {}
                [source, destination, ..] => mounts.push((source, destination)),
                // A new, empty volume.
                _ if is_known(volume) => {}
                _ => return None,
            }
        }
        for mount in self.options.values("--mount") {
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
        if self.options.has("--privileged --device") {
            mounts.push(("/dev", "/dev"));
        }
        let is_placed = |(_, at): &(&str, &str)| at.starts_with('/') && is_known(at);
        mounts.iter().all(is_placed).then_some(mounts)
    }
}

impl Walker {
    pub fn run_container(
        &mut self,
        engine: &str,
        container: &Container,
        site: &mut Site,
        state: State,
    ) -> State {
        // Its own options can name a secret, as a mount does.
        self.record(engine, container.own, site, &state);
        let image = container.image();
        let name = self.holes.shown(image).to_lowercase();
        if !image.chars().all(is_hole) || name.contains("image") || name.contains("img") {
            let mounts = self.mounts_of(container, &state);
            return self.run_inside(container, mounts, site, state);
        }
        // A variable may be the image, or hold options that mount anything.
        let own = &container.own[..container.own.len() - 1];
        if let Some(other) = Container::started_by(engine, &[own, container.command].concat()) {
            self.run_inside(&other, None, site, state.clone());
        }
        self.run_inside(container, None, site, state)
    }

    fn mounts_of(&self, container: &Container, state: &State) -> Option<Rc<[Mount]>> {
        let mount = |(source, destination): (&str, &str)| {
            // Without a leading `.` or `/`, it is the name of a volume.
            let path = state.path(source).filter(|_| source.starts_with('.'));
            let source = path.as_deref().and_then(Path::to_str).unwrap_or(source);
            Mount {
                source: self.holes.fill(&Word::literal(source)),
                destination: destination.into(),
            }
        };
        Some(container.mounts()?.into_iter().map(mount).collect())
    }

    fn run_inside(
        &mut self,
        container: &Container,
        mounts: Option<Rc<[Mount]>>,
        site: &mut Site,
        state: State,
    ) -> State {
        let entrypoint = container.entrypoint().map(Word::literal);
        let words = [entrypoint.as_slice(), container.command].concat();
        self.in_subshell(state, |walker, state| {
            let mut state = state.on_another_machine();
            state.mounts = mounts;
            if let Some(folder) = container.options.value("-w --workdir") {
                state = state.in_folder(folder);
            }
            if words.is_empty() {
                walker.print(None, &mut state);
                return vec![state.ending(None)];
            }
            walker.run_program(&words, site, state)
        })
    }
}
