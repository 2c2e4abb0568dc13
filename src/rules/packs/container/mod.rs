//! Rules on containers and devices. A container or an app can be made again, and its data cannot.

pub mod volumes;

use crate::rules::command::Command;
use crate::rules::forms::{self, Tool};
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Harm, Rule};

const PACK: Rule = Rule {
    harm: Harm::OnAServer,
    in_scripts: true,
    saves_when_exempt: false,
    ..Rule::in_pack("container")
};

pub const RULES: &[Rule] = &[
    Rule {
        id: "container.compose-volumes",
        reason: "this removes the project's volumes, and the databases in them.",
        instead: "`docker compose down` without -v, which keeps them",
        examples: &[
            "docker compose down -v",
            "docker-compose -f dev.yml down --remove-orphans --volumes",
            "podman compose rm -fsv db",
        ],
        near_misses: &[
            "docker compose down",
            "docker compose -pdev down",
            "docker compose --dry-run down -v",
            "docker compose run -v data:/data app down",
        ],
        check: |command| check(command, compose),
        ..PACK
    },
    Rule {
        id: "container.volume-remove",
        reason: "removing a volume deletes the data in it.",
        instead: "see what is there with `docker system df -v`, or free space with `docker image prune` or `docker builder prune`",
        examples: &[
            "docker volume rm shop_data",
            "docker system prune -af --volumes",
            "podman system reset",
        ],
        near_misses: &[
            "docker volume ls",
            "docker system prune -af",
            "docker rm -f web",
            "docker volume prune --help",
        ],
        check: |command| check(command, volumes),
        ..PACK
    },
    Rule {
        id: "container.device-wipe",
        reason: "this erases an app's data, or all that is on a phone or an emulator.",
        instead: "restart the app with `adb shell am force-stop PACKAGE`, or install over it with `adb install -r APK`",
        examples: &[
            "adb shell pm clear com.example.app",
            "adb -d uninstall com.example.app",
            "xcrun simctl erase all",
            "fastboot -w",
        ],
        near_misses: &[
            "adb shell pm clear --cache-only com.example.app",
            "adb shell pm uninstall -k com.example.app",
            "adb logcat -c",
            "pm clear",
        ],
        class: Class::BeyondUndo,
        check: wipes_device,
        ..PACK
    },
];

type Forms = Option<&'static [&'static str]>;

#[rustfmt::skip]
fn compose(tool: &str) -> Forms {
    Some(match tool {
        "docker" | "podman" | "nerdctl" | "finch" => &[
            "compose down|rm -v|--volumes|--volume",
            "compose up -V|--renew-anon-volumes",
        ],
        "docker-compose" | "podman-compose" | "sail" => &["down|rm -v|--volumes|--volume", "up -V|--renew-anon-volumes"],
        _ => return None,
    })
}

#[rustfmt::skip]
fn volumes(tool: &str) -> Forms {
    Some(match tool {
        "docker" | "podman" | "nerdctl" | "finch" => &[
            "volume rm|remove|prune",
            "system prune --volumes",
            "rm -v|--volumes",
            "container rm|remove -v|--volumes",
            "system reset",
            "machine rm|reset",
            "kube down|play --force",
            "play kube --force",
            "vm remove",
        ],
        "container" => &["volume|v delete|rm|prune"],
        "colima" => &["delete"],
        "limactl" => &["delete|remove|rm|factory-reset", "disk delete|remove|rm"],
        "multipass" => &["purge", "delete -p|--purge"],
        "lxc" | "incus" => &["storage volume delete|rm"],
        "virsh" => &["vol-delete|vol-wipe", "undefine --remove-all-storage"],
        "wsl" => &["--unregister"],
        "orb" | "orbctl" => &["reset", "delete docker"],
        "rdctl" => &["factory-reset", "reset !--cache", "reset --factory|--vm|--k8s", "snapshot restore"],
        "supabase" => &["stop --no-backup"],
        "ddev" => &["delete -O|--omit-snapshot", "stop|rm|remove -R|--remove-data -O|--omit-snapshot"],
        "lando" => &["destroy"],
        _ => return None,
    })
}

#[rustfmt::skip]
fn devices(tool: &str) -> Forms {
    Some(match tool {
        "adb" => &["uninstall !-k", "exec-out pm clear"],
        "fastboot" => &["-w", "erase|format userdata"],
        "emulator" => &["--wipe-data"],
        "simctl" => &["erase"],
        _ => return None,
    })
}

/// Android's own programs, as `adb shell` runs them.
#[rustfmt::skip]
fn android(tool: &str) -> Forms {
    Some(match tool {
        "pm" => &["clear !--cache-only", "uninstall !-k"],
        "cmd" => &["package clear !--cache-only", "package uninstall !-k"],
        _ => return None,
    })
}

fn wipes_device(command: &Command) -> Option<Risk> {
    let on_device = command.run.is_remote() && listed_tool(command, android).is_some();
    (on_device || listed_tool(command, devices).is_some())
        .then(|| Risk::beyond_undo("guard cannot save what a device holds"))
}

fn check(command: &Command, table: fn(&str) -> Forms) -> Option<Risk> {
    Some(volumes::risk(command, listed_tool(command, table)?))
}

fn listed_tool<'a>(command: &Command<'a>, table: fn(&str) -> Forms) -> Option<Tool<'a>> {
    let (tool, forms) = forms::find(command, table)?;
    (tool.matches(forms) && !tool.is_dry_run()).then_some(tool)
}
