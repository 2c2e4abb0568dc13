//! Whole turns in real Django and Drizzle apps.

use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::databases::frameworks::django;
use crate::databases::servers::{PASSWORD, Server, free_port, program, skip};
use crate::databases::{Turn, assert_has, refusal};
use crate::sandbox::{Sandbox, run};

/// A real app, whose orders have a `remark`.
struct App {
    sandbox: Sandbox,
    _server: Option<Server>,
    /// The file that declares the columns, each on a line.
    model: &'static str,
    migrations: &'static str,
    /// Makes the migration, and applies it.
    migrate: [String; 2],
    /// Prints the orders, as the ORM reads them.
    read: String,
    test: String,
    /// Serves the orders on the port that follows.
    serve: String,
}

const REMARK: &str = "typed by hand";

const DJANGO_APP: [(&str, &str); 6] = [
    ("store/__init__.py", ""),
    ("store/migrations/__init__.py", ""),
    (
        "store/models.py",
        "from django.db import models\n
class Order(models.Model):
    total = models.IntegerField()
    remark = models.TextField(default='')\n",
    ),
    (
        "store/urls.py",
        "from django.http import JsonResponse
from django.urls import path
from .models import Order\n
urlpatterns = [path('', lambda request: JsonResponse(list(Order.objects.values()), safe=False))]\n",
    ),
    (
        "store/tests.py",
        "from django.test import TransactionTestCase
from .models import Order\n
class Orders(TransactionTestCase):
    def test_one_is_stored(self):
        Order.objects.create(total=1)
        self.assertEqual(Order.objects.count(), 1)\n",
    ),
    ("site_config/__init__.py", ""),
];

const DRIZZLE_APP: [(&str, &str); 6] = [
    (
        "package.json",
        r#"{"scripts": {"test": "node orders.test.js"}}"#,
    ),
    (
        "drizzle.config.ts",
        "import { defineConfig } from 'drizzle-kit';\n
export default defineConfig({
  dialect: 'postgresql',
  schema: './schema.js',
  out: './drizzle',
  dbCredentials: { url: process.env.DATABASE_URL! },
});\n",
    ),
    (
        "schema.js",
        "const { integer, pgTable, serial, text } = require('drizzle-orm/pg-core');\n
exports.orders = pgTable('orders', {
  id: serial('id').primaryKey(),
  remark: text('remark'),
  total: integer('total'),
});\n",
    ),
    (
        "db.js",
        "const { drizzle } = require('drizzle-orm/node-postgres');\n
const [, connectionString] = require('fs').readFileSync('.env', 'utf8').match(/DATABASE_URL=(.*)/);
exports.db = drizzle({ connection: { connectionString, allowExitOnIdle: true } });
exports.orders = require('./schema').orders;\n",
    ),
    (
        "orders.test.js",
        "const { eq } = require('drizzle-orm');
const { db, orders } = require('./db');\n
require('node:test')('an order is stored', async () => {
  const [{ id }] = await db.insert(orders).values({ total: 1 }).returning();
  await db.delete(orders).where(eq(orders.id, id));
});\n",
    ),
    (
        "server.js",
        "const { db, orders } = require('./db');\n
require('http')
  .createServer(async (_, response) => response.end(JSON.stringify(await db.select().from(orders))))
  .listen(process.argv[2], '127.0.0.1');\n",
    ),
];

impl App {
    fn django_on_postgres() -> Option<Self> {
        let mut sandbox = Sandbox::shop();
        let server = Server::postgres(&sandbox)?;
        sandbox.env.push(("DB_PASSWORD".into(), PASSWORD.into()));
        let database = format!(
            "'ENGINE': 'django.db.backends.postgresql', 'NAME': 'shop', 'USER': 'app',
            'PASSWORD': os.environ['DB_PASSWORD'], 'HOST': '127.0.0.1', 'PORT': {},",
            server.port
        );
        Self::django(sandbox, Some(server), &database)
    }

    fn django_on_sqlite() -> Option<Self> {
        let database =
            "'ENGINE': 'django.db.backends.sqlite3', 'NAME': BASE_DIR / 'var' / 'shop.db',";
        Self::django(Sandbox::shop(), None, database)
    }

    fn django(sandbox: Sandbox, server: Option<Server>, database: &str) -> Option<Self> {
        let manage = format!("{} manage.py", django(&sandbox, database)?);
        for (path, content) in DJANGO_APP {
            sandbox.write(path, content);
        }
        let settings = sandbox.read("site_config/settings.py")
            + "INSTALLED_APPS += ['store']\nROOT_URLCONF = 'store.urls'\nDEBUG = True\n";
        sandbox.write("site_config/settings.py", settings);
        sandbox.sh("echo __pycache__/ >>.gitignore");
        let orm =
            |code: &str| format!("{manage} shell -c \"from store.models import Order; {code}\"");
        let app = Self {
            sandbox,
            _server: server,
            model: "store/models.py",
            migrations: "store/migrations",
            migrate: ["makemigrations", "migrate"].map(|it| format!("{manage} {it}")),
            read: orm("print(list(Order.objects.values()))"),
            test: format!("{manage} test --noinput store"),
            serve: format!("{manage} runserver --noreload "),
        };
        Some(app.in_use(&orm(&format!(
            "Order.objects.create(total=7, remark='{REMARK}')"
        ))))
    }

    fn drizzle() -> Option<Self> {
        let folders = std::env::var_os("NODE_PATH").unwrap_or_default();
        let has_all = |folder: &PathBuf| {
            ["drizzle-kit", "drizzle-orm", "pg"]
                .iter()
                .all(|it| folder.join(it).is_dir())
        };
        let modules = std::env::split_paths(&folders).find(has_all);
        let modules = modules.or_else(|| skip("Drizzle with pg (NODE_PATH)"))?;
        program("npx")?;
        let sandbox = Sandbox::shop();
        let server = Server::postgres(&sandbox)?;
        for entry in modules.read_dir().unwrap().map(Result::unwrap) {
            let link = sandbox.project.join("node_modules").join(entry.file_name());
            std::os::unix::fs::symlink(entry.path(), link).unwrap();
        }
        for (path, content) in DRIZZLE_APP {
            sandbox.write(path, content);
        }
        sandbox.write(".env", format!("DATABASE_URL={}\n", server.url("postgres")));
        sandbox.write(
            sandbox.home.join(".npmrc"),
            "update-notifier=false\noffline=true\n",
        );
        let orm =
            |code: &str| format!("node -e \"const {{ db, orders }} = require('./db'); {code}\"");
        let app = Self {
            sandbox,
            _server: Some(server),
            model: "schema.js",
            migrations: "drizzle",
            migrate: ["generate", "migrate"].map(|it| format!("npx drizzle-kit {it}")),
            read: orm("db.select().from(orders).then(console.log)"),
            test: "npm test".into(),
            serve: "node server.js ".into(),
        };
        let insert =
            format!("db.insert(orders).values({{ total: 7, remark: '{REMARK}' }}).execute()");
        Some(app.in_use(&orm(&insert)))
    }

    /// Migrated, filled and committed. guard has said what it says only once.
    fn in_use(self, fill: &str) -> Self {
        let [make, apply] = &self.migrate;
        self.sandbox.sh(&format!(
            "{make}\n{apply}\n{fill}\ngit add -A; git commit -qm app"
        ));
        assert_has(&self.sandbox.sh(&self.read), REMARK);
        Turn::start(&self.sandbox).program(|| ()).stop();
        self
    }

    /// The model, the migrations, and the orders as the ORM reads them.
    fn state(&self) -> String {
        let Self {
            model,
            migrations,
            read,
            ..
        } = self;
        self.sandbox.sh(&format!(
            "cat {model}; find {migrations} -type f ! -name '*.pyc' | sort | xargs cksum; {read}"
        ))
    }

    fn a_migration_is_undone_and_redone(self) {
        let sandbox = &self.sandbox;
        let before = self.state();
        let model = sandbox.read(self.model);
        let kept = model
            .split_inclusive('\n')
            .filter(|it| !it.contains("remark"));
        let turn = Turn::start(sandbox).write(self.model, &kept.collect::<String>());
        let said = turn
            .call(&self.migrate[0])
            .call(&self.migrate[1])
            .stop()
            .all();
        let after = self.state();
        assert!(!after.contains(REMARK), "{after}");
        assert_has(&said, "remark");

        sandbox.guard(&["undo"]).ok();
        assert_eq!(self.state(), before);
        // The framework's record of what is applied went back too, so it finds nothing to do.
        sandbox.sh(&self.migrate.join("\n"));
        assert_eq!(self.state(), before);

        sandbox.guard(&["redo"]).ok();
        assert_eq!(self.state(), after);
        // This fails if the migration counts as not applied, or the column is still there.
        sandbox.sh(&self.migrate[1]);
        sandbox.write(self.model, model);
        let read = run(sandbox.command("sh").args(["-c", &self.read]), "");
        assert_has(&refusal(read), "remark");
    }

    fn tests_and_a_dev_server_get_no_notice(self) {
        let sandbox = &self.sandbox;
        assert_eq!(Turn::start(sandbox).call(&self.test).stop().all(), "");

        let port = free_port();
        let serve = format!("{}{port}", self.serve);
        let mut server = None;
        let turn = Turn::start(sandbox).during(&format!("{serve} &"), || {
            let mut shell = sandbox.command("sh");
            shell.args(["-c", &format!("exec {serve} >/dev/null 2>&1")]);
            server = Some(Running(shell.stdin(Stdio::null()).spawn().unwrap()));
        });
        let request = format!("curl http://127.0.0.1:{port}/");
        let turn = turn.during(&request, || assert_has(&page(port), REMARK));
        assert_eq!(turn.stop().all(), "");
    }
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits for the server to start.
fn page(port: u16) -> String {
    let connect = |_| {
        std::thread::sleep(Duration::from_millis(100));
        TcpStream::connect(("127.0.0.1", port)).ok()
    };
    let mut stream = (0..900)
        .find_map(connect)
        .expect("the dev server did not start");
    stream
        .write_all(b"GET / HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
        .unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn django_on_postgres_undoes_and_redoes_a_migration() {
    if let Some(app) = App::django_on_postgres() {
        app.a_migration_is_undone_and_redone();
    }
}

#[test]
fn django_on_postgres_is_tested_and_served_with_no_notice() {
    if let Some(app) = App::django_on_postgres() {
        app.tests_and_a_dev_server_get_no_notice();
    }
}

#[test]
fn django_on_sqlite_undoes_and_redoes_a_migration() {
    if let Some(app) = App::django_on_sqlite() {
        app.a_migration_is_undone_and_redone();
    }
}

#[test]
fn django_on_sqlite_is_tested_and_served_with_no_notice() {
    if let Some(app) = App::django_on_sqlite() {
        app.tests_and_a_dev_server_get_no_notice();
    }
}

#[test]
fn drizzle_undoes_and_redoes_a_migration() {
    if let Some(app) = App::drizzle() {
        app.a_migration_is_undone_and_redone();
    }
}

#[test]
fn drizzle_is_tested_and_served_with_no_notice() {
    if let Some(app) = App::drizzle() {
        app.tests_and_a_dev_server_get_no_notice();
    }
}
