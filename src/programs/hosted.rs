//! The command lines of hosted services' clients. Options are noted as for [`super::options`].

use super::listed;
use super::options::Options;
use crate::model::word::Word;

/// To find a subcommand: an option takes a value unless it is listed here as taking none.
const BEFORE_VERB: &str = "quiet verbose debug trace yes force json log-http only-show-errors \
    no-cli-pager no-paginate no-verify-ssl no-sign-request no-color experimental local remote \
    headless interactive progress insecure recursive fast-list async all nosync sync stats-one-line \
    no-cli-auto-prompt no-user-output-enabled no-check-certificate non-interactive \
    a|c|e|g|h|i|l|n|o|p|s|t|u|A|C|R|S|*=";

/// Verbs that delete nothing. What follows one is a name, even if it reads `delete-user`.
pub const OTHER_VERBS: &str = "add browse call cancel checkout clone connect cp create deploy \
    describe dev diff disable download dump edit enable execute export find generate get help \
    import info init inspect invoke link list logs ls new open patch pause promote psql publish \
    pull put query read rename restart resume run scp search serve set shell show ssh start \
    status stop submit switch tail up update upload use view wait";

/// Clients that never put a resource's name where a word of the subcommand could stand.
const TAKE_NO_NAME: &str = "aws az gh glab heroku linode-cli";
/// What the other clients join to a deleting verb: `bulk-delete`, `delete-vectors`.
const JOINED_TO_VERB: &str = "all batch bulk instances manifest selective store vectors";

/// To find the source of a sync: an option takes no value unless it is listed here.
pub const SYNC: &str = "s|source= x|exclude= include= filter= exclude-from= acl= cache-control= \
    content-type= storage-class= endpoint-url= profile= region= project= config= transfers= \
    sse= sse-kms-key-id= metadata= metadata-directive= content-encoding= expires= checkers= \
    exclude-if-present= include-from= filter-from= bwlimit= log-file= log-level= max-age= \
    add-header= h= o= a= j= delete delete-destination=";

pub const KUBECTL: &str = "all A|all-namespaces f|filename= n|namespace= l|selector= k|kustomize= \
    o|output= context= cluster= user= kubeconfig= s|server= token= as= as-group= field-selector= \
    grace-period= timeout= request-timeout= v= cache-dir= certificate-authority= \
    client-certificate= client-key= tls-server-name= username= password= R|recursive";

/// The words that may be a client's subcommand: not options, paths or gcloud's release tracks.
pub fn subcommand_words(args: &[Word]) -> impl Iterator<Item = &str> {
    let operands = Options::parse(BEFORE_VERB, args).operands;
    let words = operands.into_iter().map(|word| word.text.as_str());
    let words = words.filter(|word| !word.contains(['$', '/', '.']));
    words.skip_while(|word| listed("alpha beta preview", word))
}

/// Whether a deleting verb with these words joined to it is only a name, as `delete-user` is.
pub fn is_name(client: &str, joined: &[&str]) -> bool {
    !listed(TAKE_NO_NAME, client) && joined.iter().any(|word| !listed(JOINED_TO_VERB, word))
}
