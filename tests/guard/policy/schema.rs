//! Keeps `docs/config.schema.json` and the docs' example true to the loader.

use guard::config::{Config, Overrides};

use super::*;

fn schema() -> Value {
    serde_json::from_str(include_str!("../../../docs/config.schema.json")).unwrap()
}

fn problems(sandbox: &Sandbox, config: &Value) -> String {
    sandbox.write(sandbox.user_config(), config.to_string());
    let read = sandbox.payload("Read", json!({ "file_path": "a.txt" }));
    sandbox.hook(&read).to_agent()
}

/// A value that the schema accepts, with every key present.
fn example(schema: &Value) -> Value {
    if let Some(properties) = schema["properties"].as_object() {
        let examples = properties
            .iter()
            .map(|(key, schema)| (key.clone(), example(schema)));
        return Value::Object(examples.collect());
    }
    if schema["type"] == "array" {
        return json!([example(&schema["items"])]);
    }
    let candidates = [
        &schema["default"],
        &schema["enum"][0],
        &schema["examples"][0],
    ];
    candidates
        .into_iter()
        .find(|value| !value.is_null())
        .unwrap()
        .clone()
}

/// Each part of the schema, with the JSON pointer of its value in [`example`].
fn parts(schema: &Value, pointer: String) -> Vec<(String, &Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let children = properties.map(|(key, child)| (key.as_str(), child));
    let children = children.chain(schema.get("items").map(|items| ("0", items)));
    let mut all: Vec<_> = children
        .flat_map(|(key, child)| parts(child, format!("{pointer}/{key}")))
        .collect();
    all.push((pointer, schema));
    all
}

#[test]
fn the_loader_accepts_and_rejects_what_the_schema_does() {
    let (schema, sandbox) = (schema(), Sandbox::empty());
    let full = example(&schema);
    assert_eq!(problems(&sandbox, &full), "");
    for (pointer, part) in parts(&schema, String::new()) {
        let with = |value: Value| {
            let mut config = full.clone();
            *config.pointer_mut(&pointer).unwrap() = value;
            problems(&sandbox, &config)
        };
        assert!(
            pointer == "/$schema" || !with(Value::Null).is_empty(),
            "{pointer}"
        );
        if let Some(least) = part["minimum"].as_i64() {
            assert!(
                with(json!(least)).is_empty() && !with(json!(least - 1)).is_empty(),
                "{pointer}"
            );
        }
        if let Some(choices) = part["enum"].as_array() {
            let names: Vec<_> = choices.iter().map(Value::to_string).collect();
            assert!(with(json!("other")).ends_with(&format!("one of {}", names.join(", "))));
        }
        for key in part["properties"]
            .as_object()
            .into_iter()
            .flat_map(|keys| keys.keys())
        {
            let mut object = example(part);
            object.as_object_mut().unwrap().remove(key);
            let required = part["required"]
                .as_array()
                .is_some_and(|keys| keys.contains(&json!(key)));
            assert_eq!(!with(object).is_empty(), required, "{pointer}/{key}");
        }
        if let Some(properties) = part["properties"].as_object() {
            let keys: Vec<_> = properties.keys().cloned().collect();
            let told = with(changed(example(part), "other", true));
            assert!(
                told.ends_with(&format!("takes {})", keys.join(", "))),
                "{told}"
            );
        }
    }
}

#[test]
fn the_schemas_defaults_are_the_loaders() {
    let (stated, config) = (example(&schema()), Config::default());
    let limits = config.snapshots;
    let snapshots = json!({
        "maxBytes": limits.max_bytes,
        "maxFiles": limits.max_files,
        "keepDays": limits.keep_days,
        "maxVaultBytes": limits.max_vault_bytes,
        "checkpoints": limits.checkpoints,
        "databases": limits.databases,
        "ignored": limits.selection.ignored,
        "exclude": stated["snapshots"]["exclude"],
        "include": stated["snapshots"]["include"],
    });
    assert_eq!(stated["snapshots"], snapshots);
    assert_eq!(stated["warningThrottle"], config.warning_throttle);
    assert_eq!(stated["commitGuard"], config.commit_guard);
    assert_eq!(stated["strict"], config.policy.strict);
    assert!(stated["override"] == "comment" && config.overrides == Overrides::Comment);
}

#[test]
fn the_example_in_the_docs_loads_cleanly() {
    let page = include_str!("../../../docs/config.md");
    let block = page
        .split("```")
        .find_map(|block| block.strip_prefix("json"));
    let sandbox = Sandbox::empty();
    assert_eq!(
        problems(&sandbox, &serde_json::from_str(block.unwrap()).unwrap()),
        ""
    );
    assert_eq!(sandbox.ask("terraform destroy").verdict(), "deny");
}
