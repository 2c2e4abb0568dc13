//! The files in which command-line tools keep a login.

use std::path::Path;

use crate::model::places;

/// Where a tool keeps a login: the file's names, its folders, and the variable that moves them.
#[rustfmt::skip]
const LOGINS: &[(&[&str], &[&str], Option<&str>)] = &[
    (&["credentials"], &[".aws"], None),
    (&["config"], &[".kube"], None),
    (&["config.json"], &[".docker"], Some("DOCKER_CONFIG")),
    (&["application_default_credentials.json", "credentials.db", "access_tokens.db"], &["gcloud"], Some("CLOUDSDK_CONFIG")),
    (&["hosts.yml"], &[".config/gh", "github cli"], Some("GH_CONFIG_DIR")),
    (&[".credentials.json"], &[".claude"], Some("CLAUDE_CONFIG_DIR")),
    (&["auth.json"], &[".codex"], Some("CODEX_HOME")),
    (&["auth.json"], &["share/opencode", "share/kilo", ".config/cursor", ".cursor", ".factory", ".pi/agent"], None),
    (&["oauth_creds.json", "mcp-oauth-tokens.json"], &[".gemini", ".qwen"], None),
    (&["apps.json", "hosts.json"], &["github-copilot"], None),
    (&[".credentials.json"], &[".codex"], Some("CODEX_HOME")),
    (&["mcp-auth.json"], &["share/opencode", "share/kilo"], None),
    (&["gemini-credentials.json", "mcp-oauth-tokens-v2.json"], &[".gemini"], None),
    (&["secrets.json"], &["share/amp", ".cline/data"], None),
    (&["credentials", "credentials.toml"], &[".cargo"], Some("CARGO_HOME")),
    (&["credentials"], &[".gem", "share/gem"], None),
    (&["credentials.tfrc.json"], &[".terraform.d", "terraform.d"], None),
    (&["credentials.json"], &[".pulumi"], Some("PULUMI_HOME")),
    (&["msal_token_cache.json", "accesstokens.json", "service_principal_entries.json"], &[".azure"], Some("AZURE_CONFIG_DIR")),
    (&["keys.txt"], &["sops/age"], None),
    (&["token", "stored_tokens"], &[".cache/huggingface", ".huggingface"], Some("HF_HOME")),
    (&["auth.json"], &["com.vercel.cli", ".config/containers"], None),
    (&["default.toml"], &[".wrangler/config"], None),
    (&["config.yml"], &[".fly", "glab-cli"], None),
    (&["config.json"], &[".config/netlify", "preferences/netlify", ".railway"], None),
    (&["config.yaml"], &["doctl"], None),
    (&["config.toml"], &[".config/stripe"], None),
    (&["rclone.conf"], &["rclone"], None),
    (&["access-token"], &[".supabase"], None),
    (&["firebase-tools.json"], &["configstore"], None),
];

/// Each JSON file in these holds a login.
const LOGIN_FOLDERS: [&str; 3] = [".aws/sso/cache", ".aws/cli/cache", ".aws/login/cache"];
const LOGIN_FILES: [&str; 7] = [
    ".netrc",
    "_netrc",
    ".git-credentials",
    ".pgpass",
    "pgpass.conf",
    ".mylogin.cnf",
    ".vault-token",
];

/// `name` is in lower case.
pub fn is_login(name: &str, folder: &Path) -> bool {
    LOGIN_FILES.contains(&name)
        || (name.ends_with(".json") && LOGIN_FOLDERS.iter().any(|end| ends_with(folder, end)))
        || (name == "credentials" && is_git_config_folder(folder))
        || is_login_of_tool(name, folder)
}

fn is_login_of_tool(name: &str, folder: &Path) -> bool {
    let mut rows = LOGINS.iter().filter(|(names, ..)| names.contains(&name));
    let is_listed = rows.any(|(_, folders, variable)| {
        let moved = || variable.and_then(places::folder_from);
        folders.iter().any(|end| ends_with(folder, end)) || moved().is_some_and(|it| it == folder)
    });
    is_listed || (folder.parent()).is_some_and(|up| ends_with(up, "gcloud/legacy_credentials"))
}

/// As [`Path::ends_with`], in any case.
pub fn ends_with(folder: &Path, end: &str) -> bool {
    let mut names = folder.iter().rev();
    end.rsplit('/')
        .all(|part| names.next().is_some_and(|it| it.eq_ignore_ascii_case(part)))
}

fn is_git_config_folder(folder: &Path) -> bool {
    let above = folder
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default();
    let above = above.to_string_lossy();
    // As written in `${XDG_CONFIG_HOME:-$HOME/.config}`, too.
    folder.ends_with("git") && (above.starts_with(".config") || above.contains("XDG_CONFIG_HOME"))
}
