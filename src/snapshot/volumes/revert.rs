//! What a revert does to volumes: it makes each what its archive has, and starts its containers again.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::copying::{Copier, containers, while_paused};
use super::look::names;
use super::{About, Archive, Compose, User, is_anonymous, users_of};
use crate::model::text::{printable, some_of};
use crate::snapshot::client::Patience;
use crate::snapshot::engine::{Container, Engine};
use crate::snapshot::model::{Attachment, Doubt};
use crate::snapshot::root_kind::{RootChange, Step, Writes};
use crate::snapshot::store::vault::{Batch, Vault};

/// Compose may wait for a service to be healthy that never is.
const TIME_TO_START: Duration = Duration::from_mins(2);

#[derive(Default)]
pub struct VolumePlan {
    changes: Vec<Change>,
    losses: Vec<String>,
}

struct Change {
    archive: Archive,
    engine: Engine,
    /// The volume that is in its place.
    present: Option<String>,
    users: Vec<User>,
    doubt: Doubt,
}

/// An anonymous volume has a new name each time that its container is made.
fn name_now(about: &About, containers: &[Container]) -> String {
    let mount = about.owner().and_then(|owner| {
        let container = containers.iter().find(|it| it.name() == owner.name)?;
        container
            .volumes()
            .find(|it| it.destination == owner.destination && is_anonymous(&it.name))
    });
    mount.map_or(&about.name, |it| &it.name).clone()
}

impl VolumePlan {
    pub fn new(changes: &[&RootChange], left: &mut Vec<String>, vault: &Vault) -> Result<Self> {
        let mut plan = Self::default();
        for change in changes {
            let archive = Archive::of(&change.before)?;
            let name = archive.about.to_string();
            vault
                .verify(&archive.content)
                .with_context(|| format!("the copy of {name} is damaged"))?;
            let stays = match plan.add(archive, change) {
                Err(error) if change.only_if_as_left => {
                    Some(format!("cannot be reached ({error:#})"))
                }
                added => added.with_context(|| name.clone())?,
            };
            left.extend(stays.map(|cause| format!("{name}, which {cause}")));
        }
        Ok(plan)
    }

    /// If the volume differs but is left alone, returns the reason.
    fn add(&mut self, archive: Archive, change: &RootChange) -> Result<Option<String>> {
        let about = &archive.about;
        let engine = Engine::at(&about.engine, Patience::ENDLESS)?;
        let containers = containers(&engine)?;
        let present = names(&engine, &[])?.take(&name_now(about, &containers));
        let users = present
            .as_ref()
            .map(|it| users_of(it, &containers))
            .unwrap_or_default();
        // No volume is removed while a container has it.
        let was_not_removed = change.after.is_none()
            && users
                .iter()
                .any(|it| about.users.iter().any(|old| old.id == it.id));
        if was_not_removed || (present.is_none() && !about.existed) {
            return Ok(None);
        }
        let mut doubt = Doubt::default();
        if let Some(name) = &present {
            // What a running program holds cannot be compared.
            let digest = if users.iter().any(|it| it.is_running) {
                None
            } else {
                Some(Copier::new(&engine)?.digest(name)?)
            };
            if digest == Some(archive.content) {
                return Ok(None);
            }
            let can_go = about.existed || users.iter().all(|it| it.service.is_some());
            ensure!(
                can_go,
                "{} uses it: remove that container first",
                some_of(users.iter().map(|it| it.name.clone()))
            );
            let left = change
                .after
                .as_ref()
                .map(Archive::of)
                .transpose()?
                .filter(|it| it.about.existed);
            // A revert filled it and started its containers, whose own writes cannot be told from a person's.
            doubt.is_opaque = left.is_some() && digest.is_none();
            let is_as_left = left.is_some_and(|left| digest.is_none_or(|it| it == left.content));
            match (is_as_left, change.only_if_as_left) {
                (true, _) => {}
                (false, true) => return Ok(Some("is there again, with other content".to_owned())),
                (false, false) => self
                    .losses
                    .push(printable(&format!("what the {about} holds now"))),
            }
        }
        self.changes.push(Change {
            archive,
            engine,
            present,
            users,
            doubt,
        });
        Ok(None)
    }
}

impl Change {
    fn running_users(&self) -> Vec<String> {
        let running = self.users.iter().filter(|it| it.is_running);
        running.map(|it| it.id.clone()).collect()
    }

    fn save_present(&self, batch: &Batch<'_>) -> Result<Attachment> {
        let engine = &self.engine;
        let mut about = About {
            existed: self.present.is_some(),
            ..self.archive.about.clone()
        };
        let (content, bytes) = match &self.present {
            Some(name) => {
                let all = containers(engine)?;
                let copier = Copier::new(engine)?;
                let users = Vec::from_iter(all.iter().filter(|it| it.mount_of(name).is_some()));
                about.users.clone_from(&self.users);
                while_paused(engine, &users, || copier.save(name, batch, u64::MAX - 1))?
            }
            None => (batch.add(&[])?, 0),
        };
        about.bytes = bytes;
        let summary = about.to_string();
        let present = Archive { about, content }.attachment()?;
        Ok(present.about_to_be(&self.archive.attachment()?, summary))
    }

    /// Leaves no volume in its place, or an empty one. Its containers are stopped.
    fn clear(&self) -> Result<()> {
        let (engine, about) = (&self.engine, &self.archive.about);
        let Some(name) = &self.present else {
            return Ok(());
        };
        let users = Vec::from_iter(
            containers(engine)?
                .into_iter()
                .filter(|it| it.mount_of(name).is_some()),
        );
        if about.existed
            && let Some(user) = users.first()
        {
            // Only a program in a container can delete a volume's files, and an image may have none.
            let mount = format!("{name}:/volume");
            let start = [
                "run",
                "--rm",
                "--network=none",
                "--user=0",
                "--entrypoint=find",
                "--volume",
                &mount,
                &user.image,
            ];
            let emptied = engine
                .client(&start)
                .with(&["/volume", "-mindepth", "1", "-delete"])
                .text(engine.patience);
            if emptied.is_ok()
                || about.compose.is_none()
                || self.users.iter().any(|it| it.service.is_none())
            {
                return emptied.map(drop).with_context(|| {
                    format!(
                        "cannot empty it: remove the container {} first",
                        user.name()
                    )
                });
            }
        }
        engine.run_on(&["rm"], &Vec::from_iter(users.iter().map(|it| &it.id)))?;
        engine.run_on(&["volume", "rm"], &[name]).map(drop)
    }

    fn fill(&self, vault: &Vault) -> Result<()> {
        let (engine, Archive { about, content }) = (&self.engine, &self.archive);
        let name = name_now(about, &containers(engine)?);
        if !names(engine, &[])?.contains(&name) {
            let labels = Vec::from_iter(
                about
                    .labels
                    .iter()
                    .map(|(key, value)| format!("--label={key}={value}")),
            );
            engine
                .client(&["volume", "create"])
                .with(&labels)
                .with(&["--", &name])
                .text(engine.patience)?;
        }
        Copier::new(engine)?.fill(&name, vault.open(content))
    }
}

fn compose(engine: &Engine, project: &Compose, verb: &[&str], only_running: bool) -> Result<()> {
    let services = project
        .services
        .iter()
        .filter(|(_, ran)| **ran || !only_running);
    let services = Vec::from_iter(services.map(|(name, _)| name));
    if !services.is_empty() {
        let mut client = engine
            .compose(&project.command, verb)?
            .with(&["--"])
            .with(&services);
        client
            .variables
            .push(("COMPOSE_PROJECT_NAME".to_owned(), project.project.clone()));
        client.text(Patience::within(TIME_TO_START))?;
    }
    Ok(())
}

impl Writes for VolumePlan {
    fn losses(&self) -> &[String] {
        &self.losses
    }

    fn steps(&self, _: &Path) -> Vec<Step> {
        let step = |change: &Change| {
            let about = &change.archive.about;
            let action = Step::action_for(change.present.is_some(), about.existed);
            Step::new(action, printable(&about.to_string())).doubting(change.doubt)
        };
        self.changes.iter().map(step).collect()
    }

    fn save_present(&self, batch: &Batch<'_>) -> Result<Vec<Attachment>> {
        self.changes
            .iter()
            .map(|it| it.save_present(batch))
            .collect()
    }

    fn apply(&self, vault: &Vault) -> Result<Vec<String>> {
        let about = |change: &Change| change.archive.about.to_string();
        for change in &self.changes {
            change.engine.run_on(&["stop"], &change.running_users())?;
        }
        self.changes
            .iter()
            .try_for_each(|it| it.clear().with_context(|| about(it)))?;
        let wanted = self.changes.iter().filter(|it| it.archive.about.existed);
        // Compose would put its image's files into a volume that is still empty.
        let (anonymous, named): (Vec<_>, Vec<_>) = wanted
            .clone()
            .partition(|it| it.archive.about.owner().is_some());
        named
            .iter()
            .try_for_each(|it| it.fill(vault).with_context(|| about(it)))?;
        let mut projects = Vec::from_iter(
            wanted
                .clone()
                .filter_map(|it| Some((&it.engine, it.archive.about.compose.as_ref()?))),
        );
        projects.dedup_by(|a, b| a.1 == b.1);
        let mut made = projects
            .iter()
            .try_for_each(|(engine, it)| compose(engine, it, &["create", "--no-recreate"], false));
        // An anonymous volume comes only with its container. For any other, a failure is just a note.
        if !anonymous.is_empty() {
            made.context("Compose cannot make the containers again")?;
            made = Ok(());
        }
        anonymous
            .iter()
            .try_for_each(|it| it.fill(vault).with_context(|| about(it)))?;

        let mut started = made.and_then(|()| {
            projects
                .iter()
                .try_for_each(|(engine, it)| compose(engine, it, &["start"], true))
        });
        let mut notes = Vec::new();
        for change in wanted {
            let about = &change.archive.about;
            let all = containers(&change.engine)?;
            let mut stopped = change.running_users();
            stopped.retain(|id| all.iter().any(|it| it.id == *id));
            started = started.and(change.engine.run_on(&["start"], &stopped).map(drop));
            if is_anonymous(&about.name) && about.owner().is_none() {
                notes.push(format!(
                    "The {about} is back with no container. To use it, mount {}",
                    about.name
                ));
            }
        }
        notes.extend(started.err().map(|error| {
            format!("The volumes are back, but start their containers yourself: {error:#}")
        }));
        Ok(notes)
    }
}
