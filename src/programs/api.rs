//! The requests that `gh api`, `az rest` and PowerShell's web commands send.

use super::http::{Body, Request};
use super::is_in;
use super::options::Options;
use crate::model::word::{Word, texts};

const GH_API: &str = "X|method= H|header= f|raw-field= F|field= q|jq= t|template= hostname= \
    input= p|preview= cache= R|repo= help";
const AZ_REST: &str = "m|method= u|uri|url= b|body= h|help";
const POWERSHELL: &str = "invoke-restmethod irm invoke-webrequest iwr";
const POWERSHELL_SWITCHES: &str = "-usebasicparsing -skipcertificatecheck -usedefaultcredentials";

pub fn request(program: &str, args: &[Word]) -> Option<Request> {
    match (program, args.split_first()?) {
        ("gh" | "glab" | "vercel", (verb, args)) if verb.text == "api" => gh_api(program, args),
        ("az", (verb, args)) if verb.text == "rest" => az_rest(args),
        _ if is_in(POWERSHELL, program) => powershell(args),
        _ => None,
    }
}

fn gh_api(program: &str, args: &[Word]) -> Option<Request> {
    let options = Options::parse(GH_API, args);
    let fields = options.values("raw-field").chain(options.values("field"));
    let mut bodies: Vec<_> = fields.map(|field| Body::field(field.text)).collect();
    bodies.extend(options.text("input").map(Body::file));
    let implied = if bodies.is_empty() { "GET" } else { "POST" };
    let method = options.text("method").unwrap_or(implied);
    let url = absolute(program, &options.operands.first()?.text);
    (!options.has("help")).then(|| Request::new(method, [url.as_str()], bodies))
}

fn az_rest(args: &[Word]) -> Option<Request> {
    let options = Options::parse(AZ_REST, args);
    let method = options.text("method").unwrap_or("GET");
    let url = absolute("az", options.text("url")?);
    let bodies = options.text("body").map(Body::field).into_iter().collect();
    (!options.has("help")).then(|| Request::new(method, [url.as_str()], bodies))
}

/// The client's name stands in for its service's host.
fn absolute(client: &str, endpoint: &str) -> String {
    if endpoint.contains("://") {
        endpoint.to_owned()
    } else {
        format!("https://{client}/{endpoint}")
    }
}

fn powershell(args: &[Word]) -> Option<Request> {
    let mut method = "GET";
    let mut url = None;
    let mut bodies = Vec::new();
    let mut words = texts(args).into_iter();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            url = url.or(Some(word));
        } else if !is_in(POWERSHELL_SWITCHES, word) {
            let value = words.next().unwrap_or_default();
            match word.to_lowercase().as_str() {
                "-method" | "-custommethod" => method = value,
                "-uri" => url = Some(value),
                "-body" => bodies.push(Body::Text(value.to_owned())),
                "-infile" => bodies.push(Body::file(value)),
                _ => {}
            }
        }
    }
    Some(Request::new(method, [url?], bodies))
}
