//! Copies the volumes that are at stake.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::copying::{Copier, containers, while_paused};
use super::{About, Archive, Compose, is_anonymous, users_of};
use crate::model::containers::{EngineCommand, Removed, Volumes};
use crate::model::stake::Stake;
use crate::snapshot::client::Patience;
use crate::snapshot::context::{Request, SaveContext, Saved};
use crate::snapshot::engine::{Container, Engine, PROJECT_LABEL, SERVICE_LABEL};
use crate::snapshot::store::vault::{Batch, Vault};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Volume {
    name: String,
    driver: String,
    labels: Option<BTreeMap<String, String>>,
    options: Option<BTreeMap<String, String>>,
}

/// What `compose config` prints.
#[derive(Deserialize)]
struct Project {
    name: String,
    #[serde(default)]
    volumes: BTreeMap<String, Declared>,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    #[serde(default)]
    external: serde_json::Value,
}

pub fn copy_stakes(
    request: Request<'_>,
    patience: Patience,
    saved: &mut Saved,
    context: SaveContext<'_>,
) -> Result<Vec<Archive>> {
    let mut archives = Vec::new();
    request.save_each(&mut saved.unsaved, |stake| match stake {
        Stake::Volumes(volumes) => add(&mut archives, volumes, patience, context)
            .with_context(|| format!("cannot copy {volumes}")),
        _ => Ok(()),
    })?;
    Ok(archives)
}

pub fn names(engine: &Engine, filters: &[&str]) -> Result<BTreeSet<String>> {
    let listed = engine.run(&[&["volume", "ls", "--quiet"], filters].concat())?;
    Ok(listed.lines().map(str::to_owned).collect())
}

fn add(
    archives: &mut Vec<Archive>,
    volumes: &Volumes,
    patience: Patience,
    context: SaveContext<'_>,
) -> Result<()> {
    let engine = Engine::of(&volumes.command, patience)?;
    let containers = containers(&engine)?;
    let (removed, compose) = removed_by(volumes, &engine, &containers)?;
    let is_new = |name: &&String| archives.iter().all(|it| it.about.name != **name);
    let existing = names(&engine, &[])?;
    let mut found = engine.inspect::<Volume>(
        "volume",
        &Vec::from_iter(removed.intersection(&existing).filter(is_new)),
    )?;
    for Volume { name, driver, .. } in &found {
        ensure!(
            driver == "local",
            "{name} has the driver {driver}, and may be on another machine"
        );
    }
    // Such a volume only mounts a folder or a share, whose files stay.
    found.retain(|it| {
        it.options
            .as_ref()
            .is_none_or(|it| !it.contains_key("device"))
    });
    if found.is_empty() {
        return Ok(());
    }
    let users = containers.iter().filter(|it| {
        found
            .iter()
            .any(|volume| it.mount_of(&volume.name).is_some())
    });
    let (vault, copier) = (Vault::of(context.places), Copier::new(&engine)?);
    let batch = Batch::new(&vault);
    let mut room = context
        .limits
        .max_bytes
        .saturating_sub(archives.iter().map(|it| it.about.bytes).sum());
    let mut copy = |volume: &Volume| {
        let (content, bytes) = copier.save(&volume.name, &batch, room)?;
        room -= bytes;
        let about = About {
            engine: engine.address.clone(),
            name: volume.name.clone(),
            labels: volume.labels.clone().unwrap_or_default(),
            bytes,
            existed: true,
            users: users_of(&volume.name, &containers),
            compose: compose.clone(),
        };
        Ok(Archive { about, content })
    };
    let copies = while_paused(&engine, &Vec::from_iter(users), || {
        found.iter().map(&mut copy).collect::<Result<Vec<_>>>()
    })?;
    batch.commit()?;
    archives.extend(copies);
    Ok(())
}

/// They may be more than the command removes. A restore leaves those that were not.
fn removed_by(
    volumes: &Volumes,
    engine: &Engine,
    containers: &[Container],
) -> Result<(BTreeSet<String>, Option<Compose>)> {
    let mounted = |is_meant: &dyn Fn(&Container) -> bool| {
        let mounts = containers
            .iter()
            .filter(|it| is_meant(it))
            .flat_map(Container::volumes);
        BTreeSet::from_iter(mounts.map(|it| it.name.clone()))
    };
    let anonymous = |is_meant: &dyn Fn(&Container) -> bool| {
        BTreeSet::from_iter(mounted(is_meant).into_iter().filter(|it| is_anonymous(it)))
    };
    let names = match &volumes.which {
        Removed::Named(names) => names.iter().cloned().collect(),
        Removed::OfContainers(names) => anonymous(&|it| {
            names
                .iter()
                .any(|name| it.name() == name || it.id.starts_with(name))
        }),
        Removed::Idle => &names(engine, &[])? - &mounted(&|it| it.state.running),
        Removed::Labelled(label) => names(engine, &["--filter", &format!("label={label}")])?,
        which @ (Removed::OfServices | Removed::OfProject) => {
            let project = project_of(&volumes.command, engine)?;
            let is_own = |it: &Container| it.label(PROJECT_LABEL) == Some(&project.name);
            let declared = project
                .volumes
                .values()
                .filter(|it| *which == Removed::OfProject && it.external != true);
            let names = declared
                .map(|it| it.name.clone())
                .chain(anonymous(&is_own))
                .collect();
            let lasting = containers
                .iter()
                .filter(|it| is_own(it) && it.label("com.docker.compose.oneoff") != Some("True"));
            let services = lasting
                .filter_map(|it| Some((it.label(SERVICE_LABEL)?.to_owned(), it.state.running)));
            let compose = Compose {
                command: volumes.command.clone(),
                services: services.collect(),
                project: project.name,
            };
            return Ok((names, Some(compose)));
        }
    };
    Ok((names, None))
}

fn project_of(command: &EngineCommand, engine: &Engine) -> Result<Project> {
    let json = engine
        .compose(command, &["config", "--format", "json"])?
        .text(engine.patience)?;
    // The error would quote the config, which has the project's secrets.
    serde_json::from_str(&json)
        .ok()
        .context("guard does not understand what Compose says of the project")
}
