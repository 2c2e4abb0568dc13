//! Docker volumes that are really removed and restored.

use serde_json::json;

use super::containers::{Project, tells_of_ends};
use super::servers::PASSWORD;
use super::{OVERRIDE, assert_has, assert_not_stored, question, refusal, undo_id};

const REDIS_CLIENTS: [&str; 2] = [
    "docker exec -i shop-cache-1 redis-cli",
    r#"docker exec -i -e REDISCLI_AUTH="$DB_PASSWORD" shop-queue-1 redis-cli"#,
];
const FILES: &str = "
mkdir -p private/empty; seq 20000 >private/numbers; echo 'echo hi' >run.sh; ln -s private/numbers link
chown -R 999:998 private; chown 70:70 .; chmod 750 .; chmod 700 private; chmod 600 private/numbers; chmod 755 run.sh";

/// Two Redis servers and PostgreSQL, with data. No key is on disk yet.
fn stack() -> Option<Project> {
    let project = Project::with_postgres_and_redis()?;
    let fill = "SET cart apples\nRPUSH jobs a b\nSELECT 3\nHSET user name ann\n";
    assert_eq!(redis(&project, fill), "OK\n2\nOK\n1\n".repeat(2));
    let on_disk = "docker exec shop-cache-1 ls /data; docker exec shop-queue-1 ls /data";
    assert_eq!(project.sh(on_disk), "");
    Some(project)
}

/// Runs the commands on both servers.
#[track_caller]
fn redis(project: &Project, commands: &str) -> String {
    let answers = REDIS_CLIENTS.map(|client| {
        project.wait_for(&format!("{client} PING | grep -q PONG"));
        project.sh(&format!("{client} <<'END'\n{commands}END"))
    });
    answers.concat()
}

#[track_caller]
fn data(project: &Project) -> String {
    let keys = "GET cart\nLRANGE jobs 0 -1\nSELECT 3\nHGETALL user\n";
    project.rows() + &redis(project, keys)
}

/// Shows a container that is paused or stopped, and any helper that guard left.
fn containers_and_images(project: &Project) -> String {
    project.sh("docker ps -a --format '{{.Names}} {{.State}}' | sort; docker images -aq | sort")
}

fn volume_names(project: &Project) -> String {
    project.sh("docker volume ls -q | sort")
}

#[track_caller]
fn assert_all_gone(project: &Project) {
    assert_eq!(project.sh("docker ps -aq; docker volume ls -q"), "");
}

#[test]
fn restore_brings_back_every_row_and_key_after_compose_down() {
    let Some(project) = stack() else { return };
    let (before, running) = (data(&project), containers_and_images(&project));
    assert_has(&before, &"apples\na\nb\nOK\nname\nann\n".repeat(2));
    let notice = project.destroy("docker compose down -v");
    assert_has(&notice, "shop_pgdata");
    assert_all_gone(&project);

    project.guard(&["restore"]).ok();
    assert_eq!(containers_and_images(&project), running);
    assert_eq!(data(&project), before);
    assert_not_stored(&project, PASSWORD);

    // Compose takes what came back for its own, and leaves no stray volume.
    project.sh("docker compose up -d");
    assert_eq!(data(&project), before);
    project.sh("docker compose down -v");
    assert_all_gone(&project);
}

#[test]
fn undo_takes_compose_down_back_and_redo_does_it_again() {
    if !tells_of_ends() {
        return;
    }
    let Some(project) = stack() else { return };
    let (before, running) = (data(&project), containers_and_images(&project));
    project.destroy("docker compose down -v");
    assert_all_gone(&project);

    project.guard(&["undo"]).ok();
    assert_eq!(containers_and_images(&project), running);
    assert_eq!(data(&project), before);

    project.guard(&["redo"]).ok();
    assert_all_gone(&project);
}

#[test]
fn rows_in_a_new_volume_need_force_and_are_not_lost_by_it() {
    let Some(project) = stack() else { return };
    let (before, running) = (data(&project), containers_and_images(&project));
    let notice = project.destroy("docker compose down -v && docker compose up -d");
    project.sql("CREATE TABLE later AS SELECT 'new' AS note");

    let id = undo_id(&notice);
    let refused = refusal(project.guard(&["restore", id]));
    assert_has(&refused, "--force");
    assert_has(&refused, "shop_pgdata");
    assert_eq!(project.sql("TABLE later"), "new\n");

    let forced = project.guard(&["restore", id, "--force"]).ok();
    assert_eq!(data(&project), before);
    assert_eq!(project.sql("SELECT to_regclass('later') IS NULL"), "t\n");

    project.guard(&["restore", undo_id(&forced)]).ok();
    assert_eq!(project.sql("TABLE later"), "new\n");
    assert_eq!(containers_and_images(&project), running);
}

#[test]
fn volumes_over_the_size_limit_ask_and_their_containers_run_on() {
    let Some(project) = stack() else { return };
    let (before, running) = (data(&project), containers_and_images(&project));
    let config = json!({ "snapshots": { "maxBytes": 1_000_000 } });
    project.write(project.user_config(), config.to_string());
    let asked = question(&project, "docker compose down -v");
    assert_has(&asked, "snapshots.maxBytes");
    assert_eq!(containers_and_images(&project), running);
    assert_eq!(data(&project), before);
}

/// An engine with no image and no container, and the volume `uploads`.
fn with_uploads() -> Option<Project> {
    let project = Project::new(&[])?;
    project.sh("docker volume create --label team=shop --label 'note=two words' uploads");
    in_volume(&project, "uploads", FILES);
    Some(project)
}

#[track_caller]
fn in_volume(project: &Project, name: &str, script: &str) -> String {
    let folder = format!("$(docker volume inspect -f '{{{{.Mountpoint}}}}' {name})");
    project.sh(&format!("folder={folder}; cd \"${{folder:?}}\"\n{script}"))
}

/// Its labels, and each file's type, owner, mode and content.
#[track_caller]
fn volume(project: &Project, name: &str) -> String {
    let labels = project.sh(&format!(
        "docker volume inspect -f '{{{{json .Labels}}}}' {name}"
    ));
    let files =
        "find . -printf '%p %y %U:%G %m %l\\n' | sort; find . -type f -exec cksum {} + | sort";
    labels + &in_volume(project, name, files)
}

#[test]
fn a_removed_volume_comes_back_with_its_labels_owners_and_modes() {
    let Some(project) = with_uploads() else {
        return;
    };
    let before = volume(&project, "uploads");
    assert_has(&before, "two words");
    assert_has(&before, "./private/numbers f 999:998 600");
    assert_has(&project.destroy("docker volume rm uploads"), "uploads");
    assert_all_gone(&project);

    project.guard(&["restore"]).ok();
    assert_eq!(volume(&project, "uploads"), before);
    assert_eq!(volume_names(&project), "uploads\n");
    assert_eq!(containers_and_images(&project), "");
}

#[test]
fn pruned_volumes_come_back() {
    let Some(project) = with_uploads() else {
        return;
    };
    // Since Docker 23, a plain prune takes only volumes without a name.
    let unnamed = project.sh("docker volume create --label team=other");
    let unnamed = unnamed.trim();
    in_volume(&project, unnamed, "echo kept >note; chown 5:6 note");
    let state =
        || volume_names(&project) + &volume(&project, "uploads") + &volume(&project, unnamed);
    let before = state();
    project.destroy("docker volume prune -f");
    assert!(!volume_names(&project).contains(unnamed));

    project.guard(&["restore"]).ok();
    assert_eq!(state(), before);
    assert_eq!(containers_and_images(&project), "");
}

#[test]
fn restore_to_a_folder_writes_a_tar_and_makes_no_volume() {
    let Some(project) = with_uploads() else {
        return;
    };
    let numbers = in_volume(&project, "uploads", "cat private/numbers");
    project.destroy("docker volume rm uploads");

    project.guard(&["restore", "--to", "../aside"]).ok();
    let unpacked = project.sh("tar -xOf ../aside/uploads.tar --wildcards '*private/numbers'");
    assert_eq!(unpacked, numbers);
    assert_all_gone(&project);
}

#[test]
fn an_unused_volume_over_the_size_limit_asks() {
    let Some(project) = with_uploads() else {
        return;
    };
    in_volume(&project, "uploads", "head -c 3000000 /dev/urandom >video");
    let config = json!({ "snapshots": { "maxBytes": 1_000_000 } });
    project.write(project.user_config(), config.to_string());
    let asked = question(&project, "docker volume rm uploads");
    assert_has(&asked, "snapshots.maxBytes");
    assert_eq!(containers_and_images(&project), "");
}

/// The local engine has a volume of the same name, which guard must not take for the remote one.
#[test]
fn an_engine_on_another_machine_asks_and_gets_no_connection() {
    let Some(mut project) = with_uploads() else {
        return;
    };
    project.write(
        project.home.join("bin/ssh"),
        "#!/bin/sh\necho \"$*\" >>~/ssh-calls\nexit 1\n",
    );
    project.sh("chmod +x ~/bin/ssh");
    let path = format!(
        "{}/bin:{}",
        project.home.display(),
        std::env::var("PATH").unwrap()
    );
    project.sandbox.env.push(("PATH".into(), path));
    project.engine.make_default(&mut project.sandbox);
    assert_eq!(volume_names(&project), "uploads\n");

    question(&project, "docker -H ssh://x.invalid volume rm uploads");
    question(
        &project,
        "DOCKER_HOST=ssh://x.invalid docker volume rm uploads",
    );
    project.sh("docker context create far --docker host=ssh://x.invalid");
    question(&project, "docker --context far volume rm uploads");
    project.sh("docker context use far");
    question(&project, "docker volume rm uploads");
    assert!(!project.home.join("ssh-calls").exists());

    project.sh("docker context use default");
    assert_has(&project.destroy("docker volume rm uploads"), "uploads");
}

/// Its client is not run. It would remove the volumes that have its label.
#[test]
fn the_volumes_of_a_local_supabase_come_back() {
    let Some(project) = with_uploads() else {
        return;
    };
    project.write("supabase/config.toml", "project_id = \"shop\"\n");
    project.sh("docker volume create --label com.supabase.cli.project=shop supabase_db_shop");
    in_volume(&project, "supabase_db_shop", "echo rows >data");
    for command in ["npx supabase stop --no-backup", "supabase db reset"] {
        let (notice, _) = project.turn(
            &format!("{command}{OVERRIDE}"),
            "docker volume rm supabase_db_shop",
        );
        assert!(
            notice.contains("supabase_db_shop") && !notice.contains("uploads"),
            "{notice}"
        );
        project.guard(&["restore"]).ok();
        assert_eq!(
            in_volume(&project, "supabase_db_shop", "cat data"),
            "rows\n"
        );
    }
    question(&project, "supabase db reset --linked");
}
