//! PostgreSQL's schemas, commands and state.

use fastrand::Rng;

use super::{Case, DERIVED, Engine, TEXTS, check, maybe, names, one_in, pick};
use crate::databases::quoted;
use crate::databases::servers::Server;
use crate::sandbox::Sandbox;

/// Types, each with a value.
const TYPES: [(&str, &str); 8] = [
    ("bytea", r"'\x00ff0a5c'"),
    ("float8", "0.1 + 0.2::float8"),
    ("numeric", "'NaN'"),
    ("jsonb", r#"'{"a": [1, "\n"]}'"#),
    ("text[]", r#"'{"a,b",NULL,""}'"#),
    ("timestamptz", "'2020-02-29 23:59:59.123456+05:30'"),
    ("interval", "'-1 mon 2 days -3 seconds'"),
    ("\"Mood\"", "'so so'"),
];

/// No oid is in it, since what is made again gets a new one. Nor is an extension's owner, which no
/// statement can set.
const STATE: &str = r"
CREATE TEMP VIEW spaces AS SELECT * FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema)';
CREATE TEMP VIEW relations AS SELECT * FROM pg_class WHERE relnamespace IN (SELECT oid FROM spaces);
SELECT 'database', datdba::regrole, datacl, encoding FROM pg_database WHERE datname = 'shop';
SELECT 'extension', extname, extnamespace::regnamespace FROM pg_extension;
SELECT 'schema', nspname, nspowner::regrole, unnest(coalesce(nspacl, acldefault('n', nspowner))) FROM spaces;
SELECT 'relation', oid::regclass, relkind, relowner::regrole, relpersistence, relrowsecurity,
    relforcerowsecurity, relispopulated, pg_get_expr(relpartbound, oid), pg_get_partkeydef(oid),
    to_json(pg_get_viewdef(oid)), pg_get_indexdef(oid), to_json(obj_description(oid, 'pg_class')) FROM relations;
SELECT 'grant', oid::regclass, unnest(coalesce(relacl, acldefault('r', relowner))) FROM relations
    WHERE relkind IN ('r', 'p', 'v', 'm');
SELECT 'column', attrelid::regclass, rank() OVER (PARTITION BY attrelid ORDER BY attnum), attname,
    format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, attacl,
    pg_get_expr(adbin, adrelid), to_json(col_description(attrelid, attnum))
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND attrelid IN (SELECT oid FROM relations WHERE relkind !~ '[iI]');
SELECT 'constraint', conrelid::regclass, conname, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace IN (SELECT oid FROM spaces) AND conparentid = 0 AND contype <> 'n';
SELECT 'type', oid::regtype, typowner::regrole,
    ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    FROM pg_type t WHERE typtype IN ('e', 'd') AND typnamespace IN (SELECT oid FROM spaces);
SELECT 'function', to_json(pg_get_functiondef(oid)), proowner::regrole, proacl FROM pg_proc
    WHERE pronamespace IN (SELECT oid FROM spaces) AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e');
SELECT 'trigger', pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE NOT tgisinternal;
SELECT 'disabled', tgrelid::regclass FROM pg_trigger WHERE tgisinternal AND tgenabled <> 'O';
SELECT 'rule', to_json(definition) FROM pg_rules WHERE schemaname <> 'pg_catalog';
SELECT 'policy', * FROM pg_policies;
SELECT 'sequence', * FROM pg_sequences;
SELECT format('SELECT %L, %L, to_json(t::text) FROM %s t', CASE relkind WHEN 'm' THEN :'derived' ELSE 'row' END,
    oid::regclass, oid::regclass) FROM relations WHERE relkind IN ('r', 'm') AND relispopulated \gexec
";

fn name(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn text(rng: &mut Rng) -> String {
    format!("'{}'", pick(rng, &TEXTS).replace('\'', "''"))
}

struct Table {
    name: String,
    /// Besides `id`, `note` and `link`.
    columns: Vec<String>,
    rows: usize,
}

/// The administrator makes each object, and then hands it over.
struct Schema<'a> {
    rng: &'a mut Rng,
    sql: Vec<String>,
    owners: &'static [&'static str],
    types: Vec<(&'static str, &'static str)>,
    is_newest: bool,
}

impl Schema<'_> {
    fn create(&mut self, kind: &str, name: &str, rest: &str) {
        let owner = pick(self.rng, self.owners);
        self.sql.push(format!(
            "CREATE {kind} {name} {rest}; ALTER {kind} {name} OWNER TO {owner}"
        ));
    }

    fn sometimes(&mut self, one_of: u8, sql: String) {
        self.sql.extend(one_in(self.rng, one_of).then_some(sql));
    }

    fn extensions(&mut self) {
        if one_in(self.rng, 2) {
            let maker = pick(self.rng, &["app", "admin"]);
            self.sql.push(format!(
                "SET ROLE {maker}; CREATE EXTENSION citext; RESET ROLE"
            ));
            self.types.push(("citext", "'MiXed'"));
        }
        // These two are not trusted, so only a superuser can make them.
        self.sometimes(4, "CREATE EXTENSION pgstattuple".into());
        if one_in(self.rng, 3) && self.is_newest {
            self.sql.push("CREATE EXTENSION vector".into());
            self.types.push(("vector(2)", "'[1.5,2]'"));
        }
    }

    fn table(&mut self, space: &str, bare: &str) -> Table {
        // What is in `public` goes unqualified, so functions over it need the search path.
        let space = format!("{space}.").replace("public.", "");
        let table = format!("{space}{}", name(bare));
        let id = pick(
            self.rng,
            &["int", "serial", "bigint GENERATED ALWAYS AS IDENTITY"],
        );
        let columns = Vec::from_iter(names(self.rng, 1..4).into_iter().map(name));
        let types = Vec::from_iter(columns.iter().map(|_| pick(self.rng, &self.types)));
        let mut parts = vec![format!("id {id} PRIMARY KEY, note text")];
        parts.extend(
            columns
                .iter()
                .zip(&types)
                .map(|(column, it)| format!("{column} {}", it.0)),
        );
        let generated = ", size int GENERATED ALWAYS AS (length(note)) STORED";
        parts.push(format!("link int{}", maybe(self.rng, 3, generated)));
        let partitioned = maybe(self.rng, 4, "PARTITION BY RANGE (id)");
        self.create(
            "TABLE",
            &table,
            &format!("({}) {partitioned}", parts.join(", ")),
        );
        if !partitioned.is_empty() {
            for (part, bounds) in [("low", "FOR VALUES FROM (0) TO (3)"), ("rest", "DEFAULT")] {
                let part = format!("{space}{}", name(&format!("{bare} {part}")));
                self.create("TABLE", &part, &format!("PARTITION OF {table} {bounds}"));
            }
        }
        let rows = pick(self.rng, &[0, 1, 3, 5]);
        for row in 1..=rows {
            let id = if id == "int" {
                row.to_string()
            } else {
                "DEFAULT".into()
            };
            let mut values = vec![id, text(self.rng)];
            values.extend(
                types
                    .iter()
                    .map(|it| pick(self.rng, &[it.1, it.1, "NULL"]).to_owned()),
            );
            self.sql.push(format!(
                "INSERT INTO {table} VALUES ({})",
                values.join(", ")
            ));
        }
        // Leaves the sequence ahead of the rows.
        self.sometimes(2, format!("DELETE FROM {table} WHERE id = 5"));
        Table {
            name: table,
            columns,
            rows,
        }
    }

    /// It may lead to any table, so there are cycles.
    fn foreign_key(&mut self, from: &Table, to: &Table) {
        let link = if to.rows > 0 { "1" } else { "NULL" };
        let action = pick(self.rng, &["CASCADE", "SET NULL", "NO ACTION"]);
        let (from, to) = (&from.name, &to.name);
        self.sql.push(format!(
            "UPDATE {from} SET link = {link}; ALTER TABLE {from} ADD FOREIGN KEY (link) REFERENCES {to} ON DELETE {action}"
        ));
    }

    fn views(&mut self, number: usize, table: &str) {
        if one_in(self.rng, 3) {
            let view = format!("\"View {number}\"");
            self.create("VIEW", &view, &format!("AS SELECT id, note FROM {table}"));
            // Its name sorts before that of the view which it needs.
            self.create(
                "VIEW",
                &format!("\"Above {number}\""),
                &format!("AS SELECT note FROM {view}"),
            );
        }
        if one_in(self.rng, 4) {
            // Since version 17 the server itself fills the view with an empty search path.
            let path = if self.is_newest {
                "SET search_path = public"
            } else {
                ""
            };
            let body =
                format!("RETURNS bigint LANGUAGE sql {path} AS $$SELECT count(*) FROM {table}$$");
            self.create("FUNCTION", &format!("count{number}()"), &body);
            let query = format!("AS SELECT id, count{number}() FROM {table}");
            self.create("MATERIALIZED VIEW", &format!("kept{number}"), &query);
        }
    }

    /// Most of these would change or hide rows if they were in force during a load or a dump.
    fn trimmings(&mut self, table: &Table) {
        let (comment, column, table) = (text(self.rng), &table.columns[0], &table.name);
        if one_in(self.rng, 2) {
            self.sql.push(format!(
                "CREATE TRIGGER marked BEFORE INSERT ON {table} FOR EACH ROW EXECUTE FUNCTION mark()"
            ));
            self.sometimes(
                3,
                format!("ALTER TABLE {table} ENABLE ALWAYS TRIGGER marked"),
            );
        }
        self.sometimes(4, format!(
            "CREATE TRIGGER logged AFTER INSERT OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION log()"
        ));
        self.sometimes(
            6,
            format!("CREATE RULE ignored AS ON INSERT TO {table} DO INSTEAD NOTHING"),
        );
        if one_in(self.rng, 5) {
            self.sql.push(format!(
                "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON {table} USING (id < 2)"
            ));
            self.sometimes(2, format!("ALTER TABLE {table} FORCE ROW LEVEL SECURITY"));
        }
        self.sometimes(
            3,
            format!("CREATE INDEX ON {table} (lower(note)) WHERE id > 1"),
        );
        self.sometimes(
            4,
            format!("ALTER TABLE {table} ADD CHECK (id > 1) NOT VALID"),
        );
        self.sometimes(2, format!("GRANT ALL ON {table} TO app"));
        self.sometimes(
            3,
            format!("GRANT SELECT, UPDATE (note) ON {table} TO other"),
        );
        self.sometimes(3, format!("COMMENT ON TABLE {table} IS {comment}"));
        self.sometimes(
            3,
            format!("COMMENT ON COLUMN {table}.{column} IS {comment}"),
        );
    }
}

/// None is the drop of the database.
fn statement(rng: &mut Rng, spaces: &[&str], tables: &[Table]) -> Option<String> {
    let Table { name, columns, .. } = &tables[rng.usize(..tables.len())];
    let cascade = pick(rng, &[" CASCADE", " CASCADE", ""]);
    let column = pick(rng, &["note", "id", &columns[0]]);
    Some(match rng.u8(..9) {
        0 => format!(
            "TRUNCATE {name}{}{cascade}",
            maybe(rng, 2, " RESTART IDENTITY")
        ),
        1 => format!("DELETE FROM {name}"),
        2 => format!("UPDATE {name} SET note = 'same'"),
        3 | 4 => format!("DROP TABLE {name}{cascade}"),
        5 => format!("ALTER TABLE {name} DROP COLUMN {column}{cascade}"),
        6 => format!("DROP SCHEMA {} CASCADE", pick(rng, spaces)),
        7 => "DROP TYPE \"Mood\" CASCADE".into(),
        _ => return None,
    })
}

struct Postgres<'a> {
    sandbox: &'a Sandbox,
    server: Server,
    is_newest: bool,
}

impl Engine for Postgres<'_> {
    fn case(&self, rng: &mut Rng) -> Case {
        let owners: [&[&str]; 3] = [
            &["app"],
            &["app", "app", "app", "app", "admin"],
            &["app", "other", "admin"],
        ];
        let owners = pick(rng, &owners);
        let mut schema = Schema {
            rng,
            sql: Vec::new(),
            owners,
            types: TYPES.to_vec(),
            is_newest: self.is_newest,
        };
        let spaces = &["public", "\"Back Office\"", "audit"][..schema.rng.usize(1..=3)];
        for space in &spaces[1..] {
            schema.create("SCHEMA", space, "");
            schema
                .sql
                .push(format!("GRANT USAGE ON SCHEMA {space} TO PUBLIC"));
        }
        schema.extensions();
        schema.create("TYPE", "\"Mood\"", "AS ENUM ('süß', 'so so', 'it''s')");
        schema.create("DOMAIN", "positive", "int DEFAULT 1 CHECK (VALUE > 0)");
        schema.types.push(("positive", "7"));
        schema.create("TABLE", "journal", "(entry text)");
        schema.sql.push("GRANT ALL ON journal TO PUBLIC".into());
        for (function, body) in [
            ("mark()", "NEW.note = 'marked'"),
            ("log()", "INSERT INTO journal VALUES (TG_OP)"),
        ] {
            let rest = format!(
                "RETURNS trigger LANGUAGE plpgsql AS $$\nBEGIN\n{body};\nRETURN NEW;\nEND $$"
            );
            schema.create("FUNCTION", function, &rest);
        }
        let tables = Vec::from_iter(names(schema.rng, 2..6).into_iter().map(|bare| {
            let space = pick(schema.rng, spaces);
            schema.table(space, bare)
        }));
        for table in &tables {
            if one_in(schema.rng, 2) {
                let target = &tables[schema.rng.usize(..tables.len())];
                schema.foreign_key(table, target);
            }
        }
        for (number, table) in tables.iter().enumerate() {
            schema.views(number, &table.name);
            schema.trimmings(table);
        }
        let schema = schema.sql.join(";\n") + ";";
        let user = pick(
            rng,
            &["admin", "admin", "admin", "app", "app", "app", "other"],
        );
        let reach = self.server.socket_as(user);
        let command = match statement(rng, spaces, &tables) {
            Some(sql) => format!("psql {reach} shop -c {}", quoted(&sql)),
            None => format!("dropdb {reach} shop"),
        };
        Case {
            schema,
            command,
            env: Vec::new(),
        }
    }

    fn load(&self, schema: &str) {
        let anew = "DROP DATABASE IF EXISTS shop WITH (FORCE); CREATE DATABASE shop OWNER app;";
        self.server.sql(self.sandbox, "postgres", anew);
        self.server.sql(self.sandbox, "shop", schema);
    }

    fn state(&self) -> String {
        let script = format!("\\set derived {DERIVED}\n{STATE}");
        let ran = self.server.try_sql(self.sandbox, "shop", &script);
        if ran.stderr.contains("database \"shop\" does not exist") {
            return String::new();
        }
        ran.ok()
    }
}

fn check_on(sandbox: &Sandbox, server: Option<Server>, is_newest: bool) {
    let Some(server) = server else { return };
    server.sql(sandbox, "postgres", "CREATE ROLE other LOGIN");
    check(
        sandbox,
        &Postgres {
            sandbox,
            server,
            is_newest,
        },
    );
}

#[test]
fn what_is_called_saved_comes_back() {
    let sandbox = Sandbox::empty();
    check_on(&sandbox, Server::postgres(&sandbox), false);
}

#[test]
fn what_is_called_saved_comes_back_on_the_newest() {
    let mut sandbox = Sandbox::empty();
    let server = Server::newest_postgres(&mut sandbox);
    check_on(&sandbox, server, true);
}
