//! What each key means. Lists add up across files, and for other values the last file wins.

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;

use super::file::File;
use super::{CustomRule, Overrides, Pattern, SafePattern, Severity, Target};
use crate::model::text;

const KEYS: &[&str] = &[
    "$schema",
    "rules",
    "safePatterns",
    "warningThrottle",
    "disable",
    "override",
    "secrets",
    "commitGuard",
    "strict",
    "snapshots",
];
const RULE_KEYS: &[&str] = &["match", "pattern", "message", "severity", "case_sensitive"];
const SNAPSHOT_KEYS: &[&str] = &[
    "maxBytes",
    "maxFiles",
    "keepDays",
    "maxVaultBytes",
    "checkpoints",
    "databases",
    "ignored",
    "exclude",
    "include",
];

const TARGETS: &[(&str, Target)] = &[
    ("command", Target::Command),
    ("file_path", Target::FilePath),
    ("tool_name", Target::ToolName),
];
const SEVERITIES: &[(&str, Severity)] =
    &[("error", Severity::Error), ("warning", Severity::Warning)];
const OVERRIDES: &[(&str, Overrides)] = &[
    ("auto", Overrides::Auto),
    ("comment", Overrides::Comment),
    ("ask", Overrides::Ask),
    ("off", Overrides::Off),
];

impl File<'_> {
    pub fn merge(&mut self, root: &Value) {
        for field in self.fields(root, "the config", KEYS) {
            match field.name.as_str() {
                "rules" => self.rules(field),
                "safePatterns" => self.safe_patterns(field),
                "warningThrottle" => self.warning_throttle(field),
                "disable" => self.disable(field),
                "override" => self.overrides(field),
                "secrets" => self.secrets(field),
                "commitGuard" => {
                    self.config.commit_guard = self.switch(field, self.config.commit_guard);
                }
                "strict" => {
                    self.config.policy.strict = self.switch(field, self.config.policy.strict);
                }
                "snapshots" => self.snapshots(field),
                _ => {}
            }
        }
    }

    fn loosens(&mut self, node: &impl Ranged, verb: &str, object: &str) {
        if self.from_project {
            let (origin, object) = (self.origin(node), text::shortened(object, 60));
            self.config
                .loosened
                .push(format!("{origin} {verb} {object}"));
        }
    }

    fn rules(&mut self, field: &ObjectProp) {
        for entry in self.list(field) {
            let rule = self.rule(entry);
            self.config.rules.extend(rule);
        }
    }

    fn rule(&mut self, entry: &Value) -> Option<CustomRule> {
        let fields = self.fields(entry, "a rule", RULE_KEYS);
        entry.as_object()?;
        let field = |key| fields.iter().rfind(|field| field.name.as_str() == key);
        let [target, pattern, severity] = ["match", "pattern", "severity"].map(|key| {
            if field(key).is_none() {
                self.report(entry, format!("the rule has no \"{key}\""));
            }
            field(key)
        });
        let target = target.and_then(|field| self.choice(field, TARGETS));
        let severity = severity.and_then(|field| self.choice(field, SEVERITIES));
        let message = field("message").and_then(|field| self.string(field));
        let case_sensitive = field("case_sensitive").and_then(|field| self.boolean(field));
        let source = self.string(pattern?)?;
        Some(CustomRule {
            pattern: self.pattern(source, case_sensitive == Some(true), &pattern?.value)?,
            message: message.map_or_else(|| format!("It matches {source}"), str::to_owned),
            target: target?,
            severity: severity?,
            origin: self.origin(entry),
        })
    }

    fn pattern(&mut self, source: &str, case_sensitive: bool, node: &Value) -> Option<Pattern> {
        let pattern = Pattern::new(source, case_sensitive).inspect_err(|cause| {
            let source = text::shortened(source, 60);
            self.report(node, format!("the regex {source} is broken: {cause}"));
        });
        pattern.ok()
    }

    fn safe_patterns(&mut self, field: &ObjectProp) {
        for (source, node) in self.strings(field) {
            if let Some(pattern) = self.pattern(source, false, node) {
                self.loosens(node, "exempts", source);
                self.config.safe_patterns.push(SafePattern {
                    pattern,
                    origin: self.origin(node),
                    from_project: self.from_project,
                });
            }
        }
    }

    fn warning_throttle(&mut self, field: &ObjectProp) {
        if let Some(every) = self.whole_number(field, 0) {
            self.config.warning_throttle = every.max(1);
        }
    }

    fn disable(&mut self, field: &ObjectProp) {
        for (id, node) in self.strings(field) {
            let rules = (self.built_in)(id);
            if rules.is_empty() {
                let cause =
                    format!("no built-in rule is called \"{id}\" (`guard rules` lists them)");
                self.report(node, cause);
            } else if self.from_project && rules.iter().any(|rule| rule.protects_guard) {
                let cause =
                    format!("{id} protects guard, so only the user's config can disable it");
                self.report(node, cause);
            } else if !rules.iter().all(|rule| self.config.is_disabled(rule.id)) {
                self.loosens(node, "disables", id);
                let ids = rules.iter().map(|rule| rule.id.to_owned());
                let ids = Vec::from_iter(ids.filter(|id| !self.config.is_disabled(id)));
                if self.from_project {
                    self.config.disabled_by_project.extend(ids.clone());
                }
                self.config.disabled.extend(ids);
            }
        }
    }

    fn overrides(&mut self, field: &ObjectProp) {
        if let Some(overrides) = self.choice(field, OVERRIDES) {
            if overrides < self.config.overrides {
                self.loosens(field, "relaxes", "override");
            }
            self.config.overrides = overrides;
        }
    }

    /// The new value of a setting that is stricter when on.
    fn switch(&mut self, field: &ObjectProp, was_on: bool) -> bool {
        let on = self.boolean(field).unwrap_or(was_on);
        if was_on && !on {
            self.loosens(field, "turns off", field.name.as_str());
        }
        on
    }

    fn secrets(&mut self, field: &ObjectProp) {
        for field in self.fields(&field.value, "\"secrets\"", &["deny", "allow", "mask"]) {
            match field.name.as_str() {
                "mask" => match self.boolean(field) {
                    Some(false) if self.from_project && self.config.mask_secrets => {
                        self.report(field, "only the user's config can turn masking off");
                    }
                    on => self.config.mask_secrets = on.unwrap_or(self.config.mask_secrets),
                },
                "deny" => {
                    let globs = self.strings(field).into_iter().map(|(glob, _)| glob);
                    self.config.policy.secrets.deny.add_list(globs);
                }
                _ => {
                    let globs = self.loosening_globs(field, "allows the secret");
                    let secrets = &mut self.config.policy.secrets;
                    let list = if self.from_project {
                        &mut secrets.project_allow
                    } else {
                        &mut secrets.allow
                    };
                    list.add_list(globs);
                }
            }
        }
    }

    /// A list in which each glob makes guard more lenient, unless it is negated.
    fn loosening_globs<'v>(&mut self, field: &'v ObjectProp<'v>, verb: &str) -> Vec<&'v str> {
        let globs = self.strings(field);
        for (glob, node) in globs.iter().filter(|(glob, _)| !glob.starts_with('!')) {
            self.loosens(*node, verb, glob);
        }
        globs.into_iter().map(|(glob, _)| glob).collect()
    }

    fn snapshots(&mut self, field: &ObjectProp) {
        let excludes = matches!(&field.value, Value::Object(keys) if keys.get("exclude").is_some());
        if self.from_project && !excludes {
            return self.report(field, "\"snapshots\" counts only in the user's config");
        }
        let mut limits = self.config.snapshots.clone();
        for field in self.fields(&field.value, "\"snapshots\"", SNAPSHOT_KEYS) {
            let selection = &mut limits.selection;
            match field.name.as_str() {
                "exclude" => {
                    let globs = self.loosening_globs(field, "keeps out of checkpoints");
                    if self.from_project {
                        selection.project_exclude.add_list(globs);
                    } else {
                        selection.exclude.add_list(globs);
                    }
                }
                name if self.from_project => {
                    let cause = format!("\"{name}\" counts only in the user's config");
                    self.report(field, cause);
                }
                "include" => {
                    let globs = self.strings(field).into_iter().map(|(glob, _)| glob);
                    selection.include.add_list(globs);
                }
                "ignored" => self.set_boolean(field, &mut selection.ignored),
                "databases" => self.set_boolean(field, &mut limits.databases),
                "maxBytes" => self.set_number(field, 1, &mut limits.max_bytes),
                "maxFiles" => self.set_number(field, 1, &mut limits.max_files),
                "keepDays" => self.set_number(field, 0, &mut limits.keep_days),
                "maxVaultBytes" => self.set_number(field, 1, &mut limits.max_vault_bytes),
                _ => self.set_boolean(field, &mut limits.checkpoints),
            }
        }
        self.config.snapshots = limits;
    }

    fn set_boolean(&mut self, field: &ObjectProp, setting: &mut bool) {
        *setting = self.boolean(field).unwrap_or(*setting);
    }

    fn set_number(&mut self, field: &ObjectProp, least: u64, setting: &mut u64) {
        *setting = self.whole_number(field, least).unwrap_or(*setting);
    }
}
