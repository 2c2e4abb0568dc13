//! The ways in which a project names its database.

use super::Shop;
use crate::databases::servers::PASSWORD;

#[test]
fn each_shape_of_env_file_is_read_and_none_for_another_use() {
    let Some(shop) = Shop::postgres() else { return };
    let (port, url) = (shop.server().port, shop.server().url("postgres"));
    let group = format!(
        "DB_CONNECTION=pgsql\nDB_HOST=127.0.0.1\nDB_PORT={port}\nDB_DATABASE=shop\nDB_USERNAME=app\nDB_PASSWORD={PASSWORD}\n"
    );
    let cases = [
        (
            ".env",
            format!("\u{feff}DATABASE_URL = \"{url}\"\r\n"),
            true,
        ),
        (".env.local", group.clone(), true),
        (
            ".env",
            format!("{group}REPORTS_URL=postgres://db.example.invalid/reports\n"),
            true,
        ),
        (
            ".env",
            format!(
                "POSTGRES_DB=shop\nPOSTGRES_USER=app\nPOSTGRES_PASSWORD={PASSWORD}\nPOSTGRES_PORT={port}\n"
            ),
            true,
        ),
        (
            ".env",
            format!(
                "DB_URL=jdbc:postgresql://127.0.0.1:{port}/shop\nDB_USER=app\nDB_PASSWORD={PASSWORD}\n"
            ),
            true,
        ),
        ("apps/web/.env", format!("DATABASE_URL={url}\n"), true),
        (".env", format!("APP_ENV=production\n{group}"), false),
        (".env", format!("PROD_DATABASE_URL={url}\n"), false),
        (
            "deploy/staging/.env",
            format!("DATABASE_URL={url}\n"),
            false,
        ),
    ];
    shop.sandbox.sh("rm .env");
    for (file, text, is_own) in cases {
        shop.sandbox.write(file, &text);
        shop.sql("INSERT INTO drafts VALUES (1)");
        let said = shop.program_turn("DELETE FROM drafts").to_person.join("\n");
        assert_eq!(
            said.contains("emptied the table drafts"),
            is_own,
            "{file}: {text}\n{said}"
        );
        shop.sandbox.sh(&format!("rm {file}"));
    }
}
