//! Files as PowerShell and older editors save them read like clean ones, and an edit keeps their bytes.

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

const SECRET: &str = "canary-7d2e91b4";

/// Each turns a text into a file's bytes.
const WAYS_TO_SAVE: [fn(&str) -> Vec<u8>; 4] = [powershell, big_endian, notepad, latin1];

fn with_mark_and_crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn powershell(text: &str) -> Vec<u8> {
    let text = with_mark_and_crlf(text);
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn big_endian(text: &str) -> Vec<u8> {
    let text = with_mark_and_crlf(text);
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

fn notepad(text: &str) -> Vec<u8> {
    with_mark_and_crlf(text).into_bytes()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn a_config_takes_effect_and_its_mistakes_have_their_lines() {
    for save in WAYS_TO_SAVE {
        let sandbox = Sandbox::empty();
        let config = "// Réglages\n{\"secrets\": {\"deny\": [\"*.ledger\"]},\n\"strict\": 1}\n";
        sandbox.write(".guard.json", save(config));
        sandbox.write("a.ledger", "1");
        let ran = sandbox.ask("cat a.ledger");
        assert_eq!(ran.verdict(), "deny");
        assert!(ran.stdout.contains(".guard.json:3: "), "{ran:?}");
    }
}

#[test]
fn an_env_file_is_listed_loaded_and_edited_in_its_own_bytes() {
    for save in WAYS_TO_SAVE {
        let sandbox = Sandbox::empty();
        let file = sandbox.project.join(".env");
        let before = format!("# clé\nOLD=2 # nè\nPORT=1 # né\nAPI_KEY={SECRET} # nê\n");
        sandbox.write(&file, save(&before));
        let listed = sandbox.guard(&["env", "list"]);
        assert_eq!(listed.stderr, "");
        assert_eq!(listed.ok(), "OLD      set\nPORT     set  1\nAPI_KEY  set\n");
        let printed = sandbox.guard(&["env", "run", "printenv", "PORT", "API_KEY"]);
        assert_eq!(printed.ok(), "1\n[masked:API_KEY]\n");

        sandbox.guard(&["env", "set", "PORT=80", "NEW=3"]).ok();
        sandbox.guard(&["env", "unset", "OLD"]).ok();
        let after = format!("# clé\nPORT=80 # né\nAPI_KEY={SECRET} # nê\nNEW=3\n");
        assert_eq!(fs::read(&file).unwrap(), save(&after));
    }
}

#[test]
fn setting_the_first_variable_leaves_utf16_as_it_is() {
    let sandbox = Sandbox::empty();
    sandbox.write(".env", powershell("A=1\n"));
    sandbox.guard(&["env", "set", "A=é🙂"]).ok();
    let edited = fs::read(sandbox.project.join(".env")).unwrap();
    assert_eq!(edited, powershell("A='é🙂'\n"));
}

#[test]
fn a_value_in_an_unknown_encoding_is_neither_guessed_nor_shown() {
    let sandbox = Sandbox::empty();
    sandbox.write(".env", latin1(&format!("PASSWORD=é{SECRET}\n")));
    assert_eq!(
        sandbox.guard(&["env", "run", "true"]).stderr,
        "guard: the value of PASSWORD in .env is not UTF-8 text: save it with the UTF-8 encoding\n"
    );
    assert_eq!(sandbox.ask("sed 's/=.*//' .env").verdict(), "deny");
    sandbox.write(".env", latin1(&format!("# clé\nPASSWORD={SECRET}\n")));
    assert_eq!(sandbox.ask("sed 's/=.*//' .env").verdict(), "allow");
}

#[test]
fn a_secret_is_masked_as_text_and_as_the_files_own_bytes() {
    for save in WAYS_TO_SAVE {
        let sandbox = Sandbox::empty();
        sandbox.write(".env", save(&format!("# clé\nAPI_KEY={SECRET}\n")));
        for stdout in [format!("saw {SECRET}"), sandbox.sh("cat .env")] {
            let mut payload = sandbox.payload("Bash", json!({ "command": "./report" }));
            payload["hook_event_name"] = json!("PostToolUse");
            payload["tool_response"] = json!({ "stdout": stdout, "stderr": "" });
            let reply = sandbox.hook(&payload).reply();
            let seen = &reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"];
            let seen = seen.as_str().unwrap().replace('\0', "");
            assert!(seen.contains("[masked:API_KEY]"), "{seen}");
            assert!(!seen.contains("7d2e91b4"), "{seen}");
        }
    }
}

#[test]
fn a_file_is_secret_by_its_text_and_stays_out_of_git() {
    for save in WAYS_TO_SAVE {
        let sandbox = Sandbox::empty();
        let npmrc = format!("# clé\n//r.invalid/:_authToken={SECRET}\n");
        sandbox.write(".npmrc", save(&npmrc));
        assert_eq!(sandbox.ask("cat .npmrc").verdict(), "deny");
        sandbox.sh("git init -q; echo .npmrc >.gitignore");
        sandbox.write("notes.txt", save(&format!("use {SECRET}\n")));
        assert_eq!(sandbox.ask("git add notes.txt").verdict(), "deny");
    }
}

#[test]
fn a_new_repositorys_gitignore_is_read_as_git_reads_it() {
    let sandbox = Sandbox::empty();
    sandbox.write(".env", format!("API_KEY={SECRET}\n"));
    for (patterns, verdict) in [
        (latin1("# clé\n.env\n"), "allow"),
        (latin1(".env*\n!.env\n"), "deny"),
        (powershell(".env\n"), "deny"),
    ] {
        sandbox.write(".gitignore", patterns);
        assert_eq!(sandbox.ask("git init && git add -A").verdict(), verdict);
    }
}

#[test]
fn a_hosts_settings_come_back_byte_for_byte() {
    let sandbox = Sandbox::empty();
    let claude = ("claude", ".claude/settings.json", "{\n  \"a\": \"é\"\n}\n");
    let kimi = ("kimi", ".kimi-code/config.toml", "# clé\nmodel = 'k2'\n");
    for save in WAYS_TO_SAVE {
        for (host, file, theirs) in [claude, kimi] {
            let file = sandbox.home.join(file);
            sandbox.write(&file, save(theirs));
            sandbox.guard(&["install", host]).ok();
            let again = sandbox.guard(&["install", host]).ok();
            assert!(again.contains("already installed"), "{again}");
            sandbox.guard(&["uninstall", host]).ok();
            assert_eq!(fs::read(&file).unwrap(), save(theirs));
        }
    }
}

#[test]
fn a_host_that_reads_no_byte_order_mark_gets_utf8() {
    let sandbox = Sandbox::empty();
    let file = sandbox.home.join(".gemini/settings.json");
    sandbox.write(&file, powershell("{\n  \"a\": \"é\"\n}\n"));
    sandbox.guard(&["install", "gemini"]).ok();
    sandbox.guard(&["uninstall", "gemini"]).ok();
    assert_eq!(sandbox.read(&file), "{\r\n  \"a\": \"é\"\r\n}\r\n");
}

#[test]
fn a_databases_address_is_found_in_an_env_file() {
    for save in WAYS_TO_SAVE {
        let sandbox = Sandbox::empty();
        let schema =
            "// é\ndatasource db {\n  provider = \"sqlite\"\n  url = env(\"DATABASE_URL\")\n}\n";
        sandbox.write("prisma/schema.prisma", save(schema));
        sandbox.write("prisma/orders.db", "SQLite format 3\0");
        sandbox.write(".env", save("# clé\nDATABASE_URL=file:./orders.db\n"));
        let denial = sandbox.ask("npx prisma migrate reset --force").to_agent();
        assert!(denial.contains("orders.db"), "{denial}");
    }
}
