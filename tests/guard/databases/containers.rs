//! PostgreSQL in a Compose container: behind `exec`, and as the project's own database.

use std::ops::Deref;

use serde_json::{Value, json};

use super::engine::{Engine, Image};
use super::servers::{PASSWORD, free_port, program};
use super::{OVERRIDE, assert_has, assert_not_stored, question};
use crate::sandbox::{Ran, Sandbox};

/// The password is in no file, so a copy of it in the vault can only be guard's doing.
const DB: &str = r#"
  db:
    image: postgres
    stop_signal: SIGINT # The official image sets this, and `docker import` cannot.
    environment:
      POSTGRES_USER: app
      POSTGRES_PASSWORD: ${DB_PASSWORD}
      POSTGRES_DB: shop
    ports: ["127.0.0.1:15432:5432"]
    volumes: ["pgdata:/var/lib/postgresql/data"]
"#;
/// Two Redis servers: one on an anonymous volume, and one with a password on a named one.
const REDIS: &str = r#"
  cache:
    image: redis
  queue:
    image: redis
    command: ["redis-server", "--requirepass", "${DB_PASSWORD}"]
    volumes: ["jobs:/data"]
"#;
/// It has the image, name and port of a database, and notes each connection.
const PROXY: &str = r#"
  db:
    image: postgres
    command: ["nc", "-ll", "-p", "5432", "-e", "sh", "-c", "echo in >>/tmp/connections"]
    ports: ["127.0.0.1:15432:5432"]
"#;
const TABLES: &str = "
CREATE TABLE customers (id serial PRIMARY KEY, email text);
CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers, note text);
INSERT INTO customers (email) VALUES ('ann@example.com'), (NULL);
INSERT INTO orders (customer, note) SELECT 1, 'süß ' || n FROM generate_series(1, 500) n;";

/// With `GUARD_TEST_NO_AFTER=1`, guard hears of no call's or turn's end.
pub fn tells_of_ends() -> bool {
    std::env::var_os("GUARD_TEST_NO_AFTER").is_none()
}

/// A project with an engine of its own.
pub struct Project {
    // The engine stops before the project's files go.
    pub engine: Engine,
    pub sandbox: Sandbox,
}

impl Deref for Project {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Project {
    pub fn new(images: &[Image]) -> Option<Self> {
        let mut sandbox = Sandbox::shop();
        sandbox.env.push(("DB_PASSWORD".into(), PASSWORD.into()));
        let engine = Engine::start(&mut sandbox, images)?;
        Some(Self { engine, sandbox })
    }

    fn composed_of(services: &str, images: &[Image]) -> Option<Self> {
        let project = Self::new(images)?;
        let file = format!("services:{services}volumes:\n  pgdata:\n  jobs:\n");
        project.write("compose.yaml", file);
        project.sh("docker compose up -d");
        Some(project)
    }

    fn with_postgres() -> Option<Self> {
        let project = Self::composed_of(DB, &[Image::Postgres])?;
        project.sql(TABLES);
        Some(project)
    }

    pub fn with_postgres_and_redis() -> Option<Self> {
        let project = Self::composed_of(&format!("{DB}{REDIS}"), &[Image::Postgres, Image::Redis])?;
        project.sql(TABLES);
        Some(project)
    }

    /// Repeats a command until it succeeds, since a container runs before its server answers.
    #[track_caller]
    pub fn wait_for(&self, command: &str) {
        self.sh(&format!(
            "until {command}; do [ $SECONDS -lt 60 ]; sleep 0.2; done"
        ));
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.wait_for("docker exec shop-db-1 pg_isready -U app -d shop");
        let psql = "docker exec -i shop-db-1 psql -XqAt -v ON_ERROR_STOP=1 -U app shop";
        self.sh(&format!("{psql} <<'END'\n{sql}\nEND"))
    }

    /// A sequence may skip ahead, as after a crash, when a server starts from a paused one's files.
    #[track_caller]
    pub fn rows(&self) -> String {
        self.sql(
            "SELECT * FROM customers ORDER BY id; SELECT * FROM orders ORDER BY id;
             SELECT last_value >= 500 FROM orders_id_seq;",
        )
    }

    fn send(&self, event: &str, mut payload: Value) -> Ran {
        payload["session_id"] = json!("s1");
        payload["cwd"] = json!(self.project);
        payload["hook_event_name"] = json!(event);
        self.hook(&payload)
    }

    /// A turn of one call, during which `script` really runs.
    /// Returns what the agent is told before the call, and the reply at the turn's end.
    #[track_caller]
    pub fn turn(&self, command: &str, script: &str) -> (String, String) {
        self.send("UserPromptSubmit", json!({ "prompt": "tidy up" }))
            .ok();
        let mut call = self.payload("Bash", json!({ "command": command }));
        let before = self.hook(&call);
        assert_eq!(before.verdict(), "allow", "{}", before.to_agent());
        self.sh(script);
        if !tells_of_ends() {
            return (before.to_agent(), String::new());
        }
        call["tool_response"] = json!({ "stdout": "", "stderr": "", "interrupted": false });
        self.send("PostToolUse", call).ok();
        let end = self.send("Stop", json!({ "stop_hook_active": false }));
        (before.to_agent(), end.ok())
    }

    /// Has the command denied, and really runs it in a turn that overrides that. Returns guard's notice.
    #[track_caller]
    pub fn destroy(&self, command: &str) -> String {
        assert_eq!(self.ask(command).verdict(), "deny", "{command}");
        let (notice, _) = self.turn(&format!("{command}{OVERRIDE}"), command);
        assert_has(&notice, "guard restore ");
        notice
    }

    /// A turn in which a program that guard cannot read does what `script` does.
    /// Returns the reply at the turn's end.
    #[track_caller]
    fn program_turn(&self, script: &str) -> String {
        self.sh("cp /bin/true tool");
        self.turn("./tool", script).1
    }

    fn name_database(&self, address: &str) {
        let line = format!("DATABASE_URL=postgres://app:{PASSWORD}@{address}/shop\n");
        self.write(".env", line);
    }
}

fn a_dropped_table_comes_back(exec: &str) {
    let Some(project) = Project::with_postgres() else {
        return;
    };
    let before = project.rows();
    assert_has(&before, "500|1|süß 500");
    project.destroy(&format!("{exec} psql -U app shop -c 'DROP TABLE orders'"));
    assert_eq!(project.sql("SELECT to_regclass('orders') IS NULL"), "t\n");

    project.guard(&["restore"]).ok();
    assert_eq!(project.rows(), before);
    assert_not_stored(&project, PASSWORD);
}

#[test]
fn a_table_dropped_behind_compose_exec_comes_back() {
    a_dropped_table_comes_back("docker compose exec -T db");
}

#[test]
fn a_table_dropped_behind_docker_exec_comes_back() {
    a_dropped_table_comes_back("docker exec shop-db-1");
}

fn an_emptied_table_is_named_and_comes_back(address: &str, psql: &str) {
    if !tells_of_ends() {
        return;
    }
    let Some(project) = Project::with_postgres() else {
        return;
    };
    project.name_database(address);
    let before = project.rows();
    let quiet = project.program_turn(&format!("{psql} -c 'TABLE orders'"));
    assert!(!quiet.contains("orders"), "{quiet}");

    let notice = project.program_turn(&format!("{psql} -c 'DELETE FROM orders'"));
    assert_eq!(project.sql("SELECT count(*) FROM orders"), "0\n");
    assert_has(&notice, "orders");
    assert!(!notice.contains(PASSWORD), "{notice}");
    project.guard(&["undo"]).ok();
    assert_eq!(project.rows(), before);
}

#[test]
fn the_database_behind_a_service_name_is_part_of_the_turn() {
    an_emptied_table_is_named_and_comes_back("db:5432", "docker exec shop-db-1 psql -U app shop");
}

#[test]
fn the_database_behind_a_published_port_is_part_of_the_turn() {
    if program("psql").is_some() {
        an_emptied_table_is_named_and_comes_back(
            "127.0.0.1:15432",
            r#". ./.env; psql "$DATABASE_URL""#,
        );
    }
}

#[test]
fn a_proxy_in_a_container_gets_no_connection() {
    let Some(project) = Project::composed_of(PROXY, &[Image::Postgres]) else {
        return;
    };
    project.wait_for("docker exec shop-db-1 netstat -ltn | grep -q :5432");
    let connections = || project.sh("docker exec shop-db-1 sh -c 'cat /tmp/connections || true'");
    for address in ["db:5432", "127.0.0.1:15432"] {
        project.name_database(address);
        project.program_turn("true");
        project.guard(&["snapshot"]).ok();
        assert_eq!(connections(), "", "{address}");
    }

    // A connection would have shown.
    project.sh("cat </dev/tcp/127.0.0.1/15432");
    assert_eq!(connections(), "in\n");
}

/// Colima's containers are out of sight, behind an `ssh` that listens on their ports.
#[test]
fn a_port_that_limas_ssh_forwards_leads_to_its_container_and_another_ssh_does_not() {
    let (Some(mut project), Some(nc)) = (Project::with_postgres(), program("busybox")) else {
        return;
    };
    let (before, port) = (project.rows(), free_port());
    project.sh(&format!(
        "sed -i s/15432/{port}/ compose.yaml; docker compose up -d; cp '{}' ~/ssh",
        nc.display()
    ));
    assert_eq!(project.rows(), before);
    project.sandbox.launcher.clear();
    let listening = |folder: &str| {
        let script = format!("exec -a nc ~/ssh -ll -p {port} -e true {folder}/ssh.sock");
        let ssh = project
            .command("bash")
            .args(["-c", &script])
            .spawn()
            .unwrap();
        project.wait_for(&format!("(: </dev/tcp/127.0.0.1/{port}) 2>/dev/null"));
        ssh
    };
    let command =
        format!("psql postgres://app:{PASSWORD}@127.0.0.1:{port}/shop -c 'TRUNCATE orders'");

    let mut ssh = listening(".ssh");
    let asked = question(&project, &command);
    ssh.kill().and_then(|()| ssh.wait()).unwrap();
    assert_has(&asked, "may be a tunnel");

    let mut ssh = listening(".colima/_lima/colima");
    let (notice, _) = project.turn(
        &format!("{command}{OVERRIDE}"),
        "docker exec shop-db-1 psql -U app shop -c 'TRUNCATE orders'",
    );
    ssh.kill().and_then(|()| ssh.wait()).unwrap();
    assert_has(&notice, "in container shop-db-1");
    project.guard(&["restore"]).ok();
    assert_eq!(project.rows(), before);
}
