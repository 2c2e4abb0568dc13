//! The clients that guard knows, and which rule judges each.

#[derive(PartialEq)]
pub enum Kind {
    Stack,
    Cluster,
    Service,
    GitHost,
}

pub struct Client {
    pub kind: Kind,
    /// How many words its subcommand can have for [`super::verbs`] to judge.
    pub depth: usize,
    /// The [forms](crate::rules::forms) that destroy though their verb and noun do not show it.
    pub forms: &'static [&'static str],
}

#[rustfmt::skip]
pub fn client(name: &str) -> Option<Client> {
    use Kind::*;
    let (kind, depth, forms): (_, _, &[&str]) = match name {
        "terraform" | "tofu" | "tflocal" => (Stack, 0, &["destroy", "apply --destroy", "workspace delete --force"]),
        // With one dash, `-destroy` is also found after the `--` of `run --all -- apply`.
        "terragrunt" => (Stack, 0, &["destroy|destroy-all", "run*|stack .. destroy", ".. apply --destroy", ".. apply -destroy", "backend delete"]),
        "pulumi" => (Stack, 0, &["destroy|down|dn !--preview-only", "stack rm|remove -f|--force"]),
        "cdk" | "aws-cdk" | "cdktf" | "cdktf-cli" | "vagrant" | "sam" | "serverless" | "sls" | "sst" | "eb"
        | "azd" => (Stack, 0, &["destroy|delete|remove|terminate|down"]),
        "amplify" => (Stack, 0, &["delete", "env remove"]),
        "helm" | "helmfile" | "minikube" | "kind" | "kubeadm" => (Cluster, 0, &["uninstall|un|delete|del|destroy|reset"]),
        "argocd" => (Cluster, 0, &["app|appset delete"]),
        "k3d" => (Cluster, 0, &["cluster delete|del|rm"]),
        "eksctl" => (Cluster, 0, &["delete cluster|nodegroup|ng"]),
        "kops" => (Cluster, 0, &["delete cluster -y|--yes"]),
        "aws" => (Service, 2, &["* delete-domain|delete-elasticsearch-domain|delete-serverless-cache"]),
        "az" => (Service, 7, &["storage remove !-n|--name|-p|--path", "keyvault key purge"]),
        "gcloud" | "fly" | "flyctl" | "vercel" | "vc" | "wrangler" | "supabase" | "pscale" => (Service, 7, &[]),
        "prisma" | "prisma-cli" | "turso" | "neon" | "neonctl" => (Service, 3, &["branches|branch reset"]),
        "doctl" => (Service, 5, &[".. droplet-action rebuild", ".. droplet|d|volume|snapshot|app*|a|cluster*|c d"]),
        "hcloud" | "linode-cli" => (Service, 5, &["server|linodes rebuild|backup-restore"]),
        "heroku" => (Service, 1, &["pg:reset|pg:copy"]),
        "firebase" | "firebase-tools" => (Service, 2, &["database:set /", "database:set !-d|--data"]),
        "railway" => (Service, 3, &["env delete|rm|remove"]),
        "atlas" => (Service, 5, &[".. restores start"]),
        "netlify" | "netlify-cli" | "ntl" | "bq" | "gsutil" | "azcopy" | "rclone" | "s3cmd" | "s5cmd" | "mc" => (Service, 1, &[]),
        "gh" | "glab" => (GitHost, 2, &[]),
        _ => return None,
    };
    Some(Client { kind, depth, forms })
}
