//! Rules on infrastructure, none of which a snapshot can hold.

mod clients;
mod kubernetes;
mod sync;
pub mod verbs;

use self::clients::{Kind, client};
use super::http;
use crate::rules::command::Command;
use crate::rules::forms;
use crate::rules::risk::Risk;
use crate::rules::rule::{Class, Harm, Rule};

const PACK: Rule = Rule {
    class: Class::BeyondUndo,
    harm: Harm::OnAServer,
    in_scripts: true,
    saves_when_exempt: false,
    ..Rule::in_pack("cloud")
};

pub const RULES: &[Rule] = &[
    Rule {
        id: "cloud.stack-destroy",
        reason: "destroying a stack deletes all its resources, with their data.",
        instead: "show the user what would go, as with `terraform plan -destroy` or `pulumi destroy --preview-only`",
        examples: &[
            "terraform destroy",
            "tofu -chdir=infra apply -destroy -auto-approve",
            "pulumi -C infra down --yes",
            "npx aws-cdk@latest destroy --all",
        ],
        near_misses: &[
            "terraform plan -destroy",
            "terraform apply -destroy=false",
            "terraform destroy -help",
            "pulumi preview",
        ],
        check: |command| risk(destroys(command, Kind::Stack)),
        ..PACK
    },
    Rule {
        id: "cloud.kubernetes-delete",
        reason: "this deletes a cluster, namespace, release or volume, or everything of a kind.",
        instead: "show the user what would go, as with `kubectl get all,pvc -n NAMESPACE`, or delete one pod by its name",
        examples: &[
            "kubectl delete namespace shop",
            "kubectl -n shop delete pod/web pvc/data",
            "kubectl delete deployments --all",
            "helm uninstall shop",
        ],
        near_misses: &[
            "kubectl delete pod web -n ns",
            "kubectl delete configmap namespace",
            "kubectl delete namespace shop --dry-run=client",
            "helm plugin uninstall diff",
        ],
        check: |command| risk(kubernetes::deletes(command) || destroys(command, Kind::Cluster)),
        ..PACK
    },
    Rule {
        id: "cloud.resource-delete",
        reason: "this deletes or replaces something in a hosted service, with its data.",
        instead: "show the user its name, and the account that it is in",
        examples: &[
            "aws s3 rb s3://uploads --force",
            "gcloud --project shop sql instances delete main",
            "az group delete -n shop",
            "heroku pg:reset DATABASE_URL",
        ],
        near_misses: &[
            "aws s3 rm s3://uploads/a.txt",
            "aws ec2 terminate-instances --instance-ids i-1 --dry-run",
            "aws s3 sync dist s3://site --delete",
            "wrangler kv key delete a",
        ],
        check: |command| risk(destroys(command, Kind::Service)),
        ..PACK
    },
    Rule {
        id: "cloud.repository-delete",
        reason: "this deletes a hosted repository, or a part of it that only the host has.",
        instead: "close or archive it, as with `gh repo archive`, which can be taken back",
        examples: &[
            "gh repo delete example/shop --yes",
            "gh api -X DELETE /repos/example/shop",
            "glab repo delete shop",
        ],
        near_misses: &[
            "gh repo view example/shop",
            "gh repo deploy-key delete 1",
            "gh api -X DELETE repos/example/shop/labels/old",
        ],
        check: |command| risk(destroys(command, Kind::GitHost) || http::git_host_deletes(command)),
        ..PACK
    },
];

fn risk(fires: bool) -> Option<Risk> {
    fires.then(|| Risk::beyond_undo("guard cannot save what a service holds"))
}

fn destroys(command: &Command, kind: Kind) -> bool {
    let row = |name: &str| client(name).filter(|row| row.kind == kind);
    let Some((tool, client)) = forms::find(command, row) else {
        return false;
    };
    let destroys = verbs::destroys(tool, client.depth)
        || tool.matches(client.forms)
        || sync::deletes(command, tool);
    destroys && !tool.is_dry_run() && !tool.asks_for_help()
}
