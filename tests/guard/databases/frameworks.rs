//! A real Django project, reset through the project's own scripts.

use super::servers::{PASSWORD, Server, program, skip};
use super::{assert_has, destroy, undo_id};
use crate::sandbox::{Sandbox, run};

const MANAGE: &str = r#"
import os, sys
from django.core.management import execute_from_command_line

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_config.settings")
execute_from_command_line(sys.argv)
"#;

/// The Python that has Django.
pub fn django(sandbox: &Sandbox, database: &str) -> Option<&'static str> {
    let has_django = |python: &&str| {
        let check = format!("{python} -c 'import django, psycopg2'");
        run(sandbox.command("sh").args(["-c", &check]), "").code == Some(0)
    };
    let python = ["/usr/bin/python3", "python3"].into_iter().find(has_django);
    let python = python.or_else(|| skip("Django with psycopg2"))?;
    sandbox.write("manage.py", MANAGE);
    sandbox.write(
        "site_config/settings.py",
        format!(
            "import os\nfrom pathlib import Path\n\nBASE_DIR = Path(__file__).resolve().parent.parent
SECRET_KEY = 'none'\nINSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.auth']
DATABASES = {{\n    'default': {{\n{database}\n    }}\n}}\n"
        ),
    );
    let users = "from django.contrib.auth.models import User
for name in 'ann', 'bob', 'gone': User.objects.create(username=name)
User.objects.get(username='gone').delete()";
    sandbox.sh(&format!(
        "{python} manage.py migrate && {python} manage.py shell -c \"{users}\""
    ));
    Some(python)
}

#[test]
fn postgres_comes_back_after_a_flush_through_make() {
    let mut sandbox = Sandbox::shop();
    let Some(server) = program("make").and_then(|_| Server::postgres(&sandbox)) else {
        return;
    };
    sandbox.env.push(("DB_PASSWORD".into(), PASSWORD.into()));
    let database = format!(
        "'ENGINE': 'django.db.backends.postgresql', 'NAME': os.getenv('DB_NAME', 'shop'),
        'USER': 'app', 'PASSWORD': os.environ['DB_PASSWORD'], 'HOST': '127.0.0.1', 'PORT': {},",
        server.port
    );
    let Some(python) = django(&sandbox, &database) else {
        return;
    };
    sandbox.write(
        "Makefile",
        format!("fresh: wipe\n\t@echo done\nwipe:\n\t{python} manage.py flush --noinput\n"),
    );
    let state = "TABLE auth_user ORDER BY id; TABLE auth_permission ORDER BY id;
        SELECT sequencename, last_value FROM pg_sequences ORDER BY 1";
    let before = server.sql(&sandbox, "shop", state);
    assert_has(&before, "auth_user_id_seq|3");

    let notice = destroy(&sandbox, "make fresh");
    assert_has(&notice, "PostgreSQL database shop");
    assert_eq!(server.sql(&sandbox, "shop", "TABLE auth_user"), "");
    // By now only the project's .env has the password.
    sandbox.env.clear();
    sandbox.write(
        ".env",
        format!("DB_USER=app\r\nDB_PASSWORD=\"{PASSWORD}\"\r\n"),
    );
    sandbox.guard(&["restore", undo_id(&notice)]).ok();
    assert_eq!(server.sql(&sandbox, "shop", state), before);
}

#[test]
fn sqlite_comes_back_after_a_flush_through_npm() {
    let sandbox = Sandbox::shop();
    let database = "'ENGINE': 'django.db.backends.sqlite3', 'NAME': BASE_DIR / 'var' / 'shop.db',";
    let tools = program("npm").and(program("sqlite3"));
    let Some(python) = tools.and_then(|_| django(&sandbox, database)) else {
        return;
    };
    sandbox.write(
        "package.json",
        format!(r#"{{"scripts": {{"db:reset": "{python} manage.py flush --noinput"}}}}"#),
    );
    sandbox.write(sandbox.home.join(".npmrc"), "update-notifier=false\n");
    let state = || sandbox.sh("sqlite3 var/shop.db .dump");
    let before = state();
    assert_has(&before, "'auth_user',3");

    destroy(&sandbox, "npm run db:reset");
    assert!(!state().contains("'ann'"));
    sandbox.guard(&["restore"]).ok();
    assert_eq!(state(), before);
}
